"""A run's progress, cost and history as sentences, alike in every kind of report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from resbench.report.document import Block, Bullets, Paragraph
from resbench.text import Json, counted, dollars

if TYPE_CHECKING:  # `describe` and `freeze` use this module, and need no SciPy
    from resbench.report.results import Results


def moment(timestamp: str) -> str:
    """A stored time, to the second."""
    return f"{timestamp[:19].replace('T', ' ')} UTC"


def progress_sentence(results: Results) -> str | None:
    """How far an unfinished run has got. None once it has ended."""
    progress = results["progress"]
    if results["status"] != "incomplete":
        return None
    if shard := progress.get("shard"):
        done = f"{shard['finished']:,} of its {shard['planned']:,} cells are finished"
        return f"Shard {shard['name']}: {done}. A shard has no label; merge all the shards."
    done = f"{progress['finished']:,} of {progress['planned']:,} cells are finished"
    return f"Incomplete: {done}. There is no label until all are."


def cost_sentence(usage: Json) -> str:
    """The calls, tokens and cost of a run."""
    if usage["calls"] is None:
        return "No call was made here. The tokens and cost of the imported replies are unknown."
    calls = counted(usage["calls"], "call")
    if usage["probes"]:
        calls += f" and {counted(usage['probes'], 'probe')}"
    tokens = f"{usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out"
    text = f"{calls}, {tokens}. Cost: {dollars(usage['cost'])}."
    if usage["includes_imported"]:
        text += " The calls include imported replies, whose tokens are unknown."
    if failed := usage["failed_attempts"]:
        kinds = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in failed.items())
        text += f" Failed attempts: {kinds}."
    if usage["reserved_unseen"]:
        text += f" Up to {dollars(usage['reserved_unseen'])} more may be billed for calls whose reply was never seen."
    return text


def amendment_sentence(amendment: Json) -> str:
    """When and why the protocol was amended, and what could have been known by then."""
    prompts = "What the model sees changed" if amendment["prompts_changed"] else "What the model sees did not change"
    replies = "Replies already existed" if amendment["replies_existed"] else "No replies were known to exist"
    reason = amendment["reason"].rstrip(".")
    return f"Amendment {amendment['number']}, {amendment['date'][:10]}: {reason}. {prompts}. {replies}."


def amendment_blocks(amendments: Iterable[Json]) -> Iterator[Block]:
    """Each amendment, with what it changed."""
    for amendment in amendments:
        yield Paragraph(amendment_sentence(amendment))
        if amendment["changes"]:
            yield Bullets(amendment["changes"])


def earlier_run_sentence(run: Json, fingerprint: str) -> str:
    """An earlier run, and how much of the study with this fingerprint it saw."""
    is_same_plan = run.get("same_plan", run["fingerprint"] == fingerprint)
    facts = [run["standing"], "the same plan" if is_same_plan else "another plan"]
    if run.get("shard"):
        facts.append("shard {}/{}".format(*run["shard"]))
    text = f"{moment(run['started'])}: {', '.join(facts)}, in {run['folder']}"
    if "cells_seen" not in run:
        return text
    text += f". It saw {rough_share(run['cells_seen'])} of this study's cells"
    if run.get("prompts_seen", 0) > run["cells_seen"]:
        text += f" and {rough_share(run['prompts_seen'])} of its prompts"
    return text + "."


def rough_share(share: float) -> str:
    """A share as a whole percentage, but never 0% for some, nor 100% for most."""
    text = f"{share:.0%}"
    if text == "0%" and share > 0:
        return "under 1%"
    if text == "100%" and share < 1:
        return "over 99%"
    return text
