async def test_a_logged_conversation_is_not_flagged_for_lacking_tool_definitions(engine, make_policy):
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "get_weather", "arguments": '{"city": "Oslo"}'},
    }
    messages = [
        {"role": "user", "content": "What is the weather in Oslo?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    assert (await engine.judge(make_policy(), {"messages": messages})).verdict.action == "allow"
