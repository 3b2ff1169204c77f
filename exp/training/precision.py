"""Whether to train in bfloat16. Evaluation never does.

It follows from the hardware and the model's shape alone, so that one command gives one result.
"""

from data_provider.windows import Windows
from exp.config.options import TrainingOptions
from exp.training import distributed
from exp.training.device import has_bfloat16
from exp.training.network import Network

# Only matrix products gain, and each pays for its casts. So a step's largest product needs so
# many multiplications, at this d_model or more. A GPU spends a small step on launching kernels.
WIDE, CPU_PRODUCT, GPU_PRODUCT = 64, 25_000_000, 2_000_000_000


def wants_bfloat16(network: Network, options: TrainingOptions, windows: Windows) -> bool:
    device, width = network.device, network.width
    is_everywhere = distributed.total(has_bfloat16(device), device) == distributed.size()
    if options.precision != "auto" or not is_everywhere:
        return options.precision == "bf16"
    if options.use_amp:
        return True
    if width < WIDE or not network.is_streamlined:  # it may use FFTs, which bfloat16 lacks
        return False
    product = options.batch_size * network.window_elements(windows) * width
    return product >= (CPU_PRODUCT if device.type == "cpu" else GPU_PRODUCT)
