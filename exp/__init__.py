"""Experiments. Each part imports only from those before it:

failure, config, training, forecast, evaluation, storage, the Exp classes, runner, studies, cli.
"""

__version__ = "0.4.0"
