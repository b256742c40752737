"""What must be settled before the first call: addresses and keys, the price, and consent to spend."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from resbench.adapters.services import IN_PROCESS
from resbench.engine.estimate import estimate
from resbench.plan.plan import Plan
from resbench.problems import UsageError
from resbench.providers.calls import Pause
from resbench.providers.endpoints import Endpoint, endpoint_of, variable
from resbench.providers.prices import price_of
from resbench.text import counted, dollars

ASK_ABOVE_DOLLARS = 5
UNASKED_LIMIT_DOLLARS = 2 * ASK_ABOVE_DOLLARS  # for when the estimate was far too low
ASK_ABOVE_UNPRICED_CALLS = 1000
CONSENT = "add --yes to agree, or set a cap with --max-cost USD"
SMALL_OPEN_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def find_endpoints(plan: Plan) -> dict[str, Endpoint]:
    endpoints = {}
    for model in plan.speakers:
        try:
            if model.provider not in IN_PROCESS:
                endpoints[model.provider] = endpoint_of(model.provider)
        except Pause as pause:
            if pause.cause != "no_key":
                raise
            option = "--model" if model in plan.protocol.models else "--judge"
            others = (
                f"{option} {SMALL_OPEN_MODEL} to run a small open model here, or {option} simulated/ideal to rehearse"
            )
            raise Pause(pause.cause, pause.message, f"{pause.fix}, or with no key add {others}") from None
    return endpoints


def lacks_key(provider: str) -> bool:
    try:
        return provider not in IN_PROCESS and not endpoint_of(provider)
    except Pause:
        return True


def check_batchable(plan: Plan) -> None:
    for model in plan.speakers:
        if model.provider in IN_PROCESS:
            raise UsageError(f"--batch needs a Batch API, and provider {model.provider} has none")
        if model.chains and len(plan.protocol.turns) > 1:
            raise plan.protocol.place.refuse(
                "--batch cannot chain turns with previous_response_id", "set `history: resend`"
            )


def check_priced(plan: Plan, batch: bool) -> None:
    for model in plan.speakers:
        if price_of(model, batch) is None:
            name = variable(model.provider, "PRICE")
            fix = f"set {name} to its USD per million tokens, as INPUT,OUTPUT, or use --yes in its place"
            raise Pause("price", f"the price of {model.name} is unknown, so --max-cost cannot be kept", fix)


def obtain_consent(plan: Plan, todo: Sequence[int], batch: bool, confirm: Callable[[str], bool] | None) -> bool:
    """Whether it had to ask. Raises a pause unless the answer was yes."""
    if all(model.provider in IN_PROCESS for model in plan.speakers):
        return False
    estimates = estimate(plan, todo, batch)
    cost = sum(each.cost or 0 for each in estimates)
    unpriced = sum(each.calls for each in estimates if each.cost is None)
    reasons = [f"cost about {dollars(cost)}"] if cost > ASK_ABOVE_DOLLARS else []
    reasons += [f"make {counted(unpriced, 'call')} of unknown price"] if unpriced > ASK_ABOVE_UNPRICED_CALLS else []
    if reasons and not (confirm and confirm(f"This will {' and '.join(reasons)}. Go on?")):
        raise Pause("consent", f"this would {' and '.join(reasons)}", CONSENT)
    return bool(reasons)
