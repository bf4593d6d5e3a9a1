"""Inspects a reply, streamed or whole. Nothing here touches a socket.

A `ResponseInspector` takes events, such as "these bytes came", and returns commands, such as "send these".
In between, the wire format turns bytes into deltas; `AnswerTexts` adds each delta to its text; the
`OutputStage` feeds each text to its `Gate`; the `HoldQueue` keeps each event until the gates have cleared all
of its text; and the `Rewriter` makes the bytes that go out.
"""
