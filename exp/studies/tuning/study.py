"""An Optuna study on disk. It holds finished trials only, so it can be stopped at any moment."""

from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial
from sqlalchemy.exc import DatabaseError

from data_provider.errors import InputError
from exp.studies.tuning.space import Range, Space

RANDOM_TRIALS = 6  # before the sampler starts to model the error


class Study:
    def __init__(self, file: Path, space: Space, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._stored = optuna.create_study(
                storage=f"sqlite:///{file}", study_name=file.stem, load_if_exists=True
            )
        except DatabaseError as error:
            raise InputError(f"{file}: {error.orig}. Delete it to start the search anew.") from None
        self._space = {name: _distribution(values) for name, values in space.items()}
        self._seed = seed

    @property
    def trials(self) -> list[FrozenTrial]:
        return self._stored.trials

    @property
    def best(self) -> FrozenTrial | None:
        finished = [trial for trial in self.trials if trial.value is not None]
        return min(finished, key=lambda trial: trial.values, default=None)

    def ask(self) -> dict[str, Any]:
        """The next options to try. The first trial changes none, so the best is never worse.

        They depend on the earlier trials alone, so a resumed search goes as an unbroken one does.
        """
        if not (trials := self.trials):
            return {}
        seed = self._seed + len(trials)
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        )
        study.add_trials(trials[1:])
        return study.ask(self._space).params

    def tell(self, options: dict[str, Any], error: float | None) -> None:
        """A failure counts as pruned, since the sampler steers clear of those."""
        state = TrialState.PRUNED if error is None else TrialState.COMPLETE
        space = {name: self._space[name] for name in options}
        self._stored.add_trial(
            create_trial(state=state, value=error, params=options, distributions=space)
        )


def _distribution(values: Range | list[Any]) -> BaseDistribution:
    if not isinstance(values, Range):
        return CategoricalDistribution(values)
    log = 0 < 10 * values.low <= values.high
    return (IntDistribution if isinstance(values.low, int) else FloatDistribution)(*values, log=log)
