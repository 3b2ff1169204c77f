from data_provider.calendars import Ticks
from data_provider.schema import Schema
from exp.config.resolve import resolve
from exp.training.network import Network
from models import BLEND, LIBRARIES, model_names

NETWORKS = [name for name in model_names() if name not in (*LIBRARIES, BLEND)]


def built(options):
    """A model for `enc_in` channels of an hourly table, as the runner builds it."""
    config = resolve({"use_gpu": False, "neighbors": 8} | options)
    channels = tuple(map(str, range(config.enc_in)))
    past = channels[:-1] if config.features == "MS" else ()
    return Network(config, Schema(channels[len(past) :], past, calendar=Ticks("1h"))).model
