"""The fixes for pauses that a model's settings may have caused. They name those settings."""

from __future__ import annotations

from resbench.adapters.settings import leaves
from resbench.model_spec import ModelSpec
from resbench.text import compact_json, listing

_ROOMY_LIMIT = 2000


def setting_fix(model: ModelSpec) -> str:
    """The fix for a request that the server refused without saying which setting is at fault."""
    settings = [f"{path}={compact_json(value)}" for path, value in leaves(model.request)]
    if not settings:
        return "check the model's name and the account"
    return (
        f"check the model's name, the account and the protocol's `request` ({listing(settings)});"
        " `resbench doctor` tries each setting, and --request KEY=null leaves one out"
    )


def truncation_fix(model: ModelSpec) -> str:
    """The fix for a model whose replies all reach the output limit."""
    key = model.output_limit_key
    now = f" (now {model.output_limit})" if model.output_limit else ""
    roomy = max(_ROOMY_LIMIT, 4 * (model.output_limit or 0))
    return (
        f"raise the output limit `{key}`{now} under `request`, or start a run with --request {key}={roomy};"
        " a lower reasoning effort may do too"
    )
