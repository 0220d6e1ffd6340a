from rubric_engine.evaluators.replies.reader import parse_reply


def read_reply(reply, leaves, passages, *, keyed):
    """Both steps of reading, for a judge that was shown just these passages."""
    return parse_reply(reply, leaves, [each.text for each in passages], keyed=keyed).cited(passages)
