"""What must be settled before the first call: addresses and keys, the price, and consent to spend."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from resbench.adapters.services import IN_PROCESS
from resbench.engine.estimate import estimate
from resbench.plan.participant import Participant
from resbench.plan.plan import Plan
from resbench.problems import UsageError
from resbench.providers.base import Pause
from resbench.providers.endpoints import Endpoint, endpoint_of, variable
from resbench.providers.prices import price_of
from resbench.text import counted, dollars

ASK_ABOVE_DOLLARS = 5
UNASKED_LIMIT_DOLLARS = 2 * ASK_ABOVE_DOLLARS  # for when the estimate was far too low
ASK_ABOVE_UNPRICED_CALLS = 1000
CONSENT = "add --yes to agree, or set a cap with --max-cost USD"
SMALL_OPEN_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
_REPLACING_OPTION = {"subject": "--model", "partner": "--participant", "judge": "--judge"}


def chains_turns(plan: Plan, participant: Participant) -> bool:
    """Whether any call to the participant continues a response that the server keeps."""
    if not participant.model.chains or participant.role == "judge":
        return False
    turns = plan.turns_of(participant)
    lasting = [turn for turn in turns if not turn.fresh]
    return len(lasting) > 1 or any(turn.loop for turn in lasting) or any(turn.tools for turn in turns)


def find_endpoints(plan: Plan) -> dict[str, Endpoint]:
    """The address and key of each provider that the plan calls. Raises `Pause` if one is missing."""
    endpoints = {}
    for participant in plan.participants:
        provider = participant.model.provider
        if provider in IN_PROCESS:
            continue
        try:
            endpoints[provider] = endpoint_of(provider)
        except Pause as pause:
            if pause.cause != "no_key":
                raise
            raise Pause(pause.cause, pause.message, f"{pause.fix}, or {_keyless_ways(participant)}") from None
    return endpoints


def _keyless_ways(participant: Participant) -> str:
    option = _REPLACING_OPTION[participant.role] + " "
    if participant.role == "partner":
        option += f"{participant.name}="
    return (
        f"with no key add {option}{SMALL_OPEN_MODEL} to run a small open model here,"
        f" or {option}simulated/ideal to rehearse"
    )


def check_batchable(plan: Plan) -> None:
    """Refuses a plan that cannot go through a Batch API."""
    for participant in plan.participants:
        model = participant.model
        if model.provider in IN_PROCESS:
            raise UsageError(f"--batch needs a Batch API, and provider {model.provider} has none")
        if model.adapter.batches is None or (model.service.is_cloud and model.api == model.service.api):
            way = f"provider {model.provider} with `api: {model.api}`"
            raise UsageError(f"--batch cannot be used for {participant.name}: resbench sends no batches to {way}")
        if chains_turns(plan, participant):
            message = "--batch cannot chain turns with previous_response_id"
            raise plan.protocol.place.refuse(message, "set `history: resend`")


def check_priced(plan: Plan, batch: bool) -> None:
    """Raises `Pause` unless every model has the price that a cap needs."""
    for participant in plan.participants:
        model = participant.model
        if batch and model.request.get("tools"):
            message = f"{model.name} has tools that its provider runs, so the cost of a batch has no bound"
            raise Pause("price", message, "leave out --batch, or use --yes in place of --max-cost")
        if price_of(model, batch) is None:
            name = variable(model.provider, "PRICE")
            fix = f"set {name} to its USD per million tokens, as INPUT,OUTPUT, or use --yes in its place"
            raise Pause("price", f"the price of {model.name} is unknown, so --max-cost cannot be kept", fix)


def obtain_consent(plan: Plan, todo: Sequence[int], batch: bool, confirm: Callable[[str], bool] | None) -> bool:
    """Asks before a costly run, and returns whether it had to. Raises `Pause` unless the answer was yes."""
    if all(each.model.provider in IN_PROCESS for each in plan.participants):
        return False
    estimates = estimate(plan, todo, batch)
    cost = sum(each.cost or 0 for each in estimates)
    unpriced = sum(each.calls for each in estimates if each.cost is None)
    reasons = []
    if cost > ASK_ABOVE_DOLLARS:
        reasons.append(f"cost about {dollars(cost)}")
    if unpriced > ASK_ABOVE_UNPRICED_CALLS:
        reasons.append(f"make {counted(unpriced, 'call')} of unknown price")
    if not reasons:
        return False
    reason = " and ".join(reasons)
    if confirm is None or not confirm(f"This will {reason}. Go on?"):
        raise Pause("consent", f"this would {reason}", CONSENT)
    return True
