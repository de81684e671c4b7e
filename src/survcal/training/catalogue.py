"""The models that can be trained, and what each needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from survcal.errors import InputError

Family = Literal["SNN", "DeepSets", "AMIL", "MI-FCN", "MCAT", "SurvPath", "MMP", "Cox"]


@dataclass(frozen=True)
class Model:
    """An architecture. `fusion` is empty where the family has no choice of one, or uses none."""

    name: str
    family: Family
    fusion: str = ""

    @property
    def needs_gene_sets(self) -> bool:
        return self.family in ("MCAT", "SurvPath", "MMP")

    @property
    def needs_genes(self) -> bool:
        return self.family == "SNN" or self.needs_gene_sets or bool(self.fusion)

    @property
    def needs_slides(self) -> bool:
        return self.family not in ("SNN", "Cox")

    @property
    def centres(self) -> int:
        """How many k-means centres of the training patches the model is built on."""
        return {"MI-FCN": 10, "MMP": 16}.get(self.family, 0)


_BASELINES: tuple[Family, ...] = ("DeepSets", "AMIL", "MI-FCN")
MODELS = {
    model.name: model
    for model in (
        Model("SNN", "SNN"),
        *(
            Model(f"{family}-{fusion}" if fusion else family, family, fusion)
            for family in _BASELINES
            for fusion in ("", "concat", "bilinear", "gated")
        ),
        Model("MCAT", "MCAT", "concat"),
        Model("MCAT-bilinear", "MCAT", "bilinear"),
        Model("SurvPath", "SurvPath"),
        Model("MMP", "MMP"),
        Model("Cox", "Cox"),
    )
}


def choose_models(names: Iterable[str]) -> list[Model]:
    """The models of these names, in any letter case, once each. `all` stands for every one."""
    known = {name.lower(): [model] for name, model in MODELS.items()}
    known["all"] = list(MODELS.values())
    chosen = []
    for name in names:
        if name.lower() not in known:
            raise InputError(f"There is no model {name!r}. Choose from: all, {', '.join(MODELS)}.")
        chosen += known[name.lower()]
    if not chosen:
        raise InputError(f"Name at least one model: all, {', '.join(MODELS)}.")
    return list(dict.fromkeys(chosen))
