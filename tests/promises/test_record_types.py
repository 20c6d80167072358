"""A journal names each event after its class, so renaming a class would orphan stored runs."""

from oxcart.core.journal.codec import TYPES

STORED = (
    "run_started evidence_gathered question_translated tools_shortlisted model_replied tool_started"
    " tool_finished attempt_dropped hint_given task_restated context_compacted plan_made call_judged notice"
    " run_finished"
).split()


def test_every_type_that_a_journal_may_hold_is_read():
    assert set(STORED) <= TYPES.keys()
