"""Stand-ins for the guard services, written from their documentation. Each objects to one word."""

import asyncio

from aiohttp import web

TRIGGER = "pineapple"
KEY = "guard-key"
TYPED_PARTS_MODELS = ("meta-llama/Llama-Guard-3-1B", "llama-guard3:1b", "Llama-Guard-4-12B", "small-guard")


class Vendors:
    def __init__(self):
        self.url = None
        self.bodies = []
        self.says = None  # what the chat model says, in place of its own verdict
        self.reply = None  # a whole response, in place of any other
        self.stalled = False
        self.app = web.Application(middlewares=[self._front])
        self.app.router.add_post("/contentsafety/text:shieldPrompt", self._shield)
        self.app.router.add_post("/moderations", self._moderate)
        self.app.router.add_post("/chat/completions", self._chat)
        self.app.router.add_post("/completions", self._complete)
        self.released = asyncio.Event()

    @web.middleware
    async def _front(self, request, handler):
        azure = "contentsafety" in request.path
        header, key = ("Ocp-Apim-Subscription-Key", KEY) if azure else ("Authorization", f"Bearer {KEY}")
        if request.headers.get(header) != key:
            raise web.HTTPUnauthorized
        self.bodies.append(await request.json())
        if self.stalled:
            await self.released.wait()
        return web.Response(**self.reply) if self.reply else web.json_response(await handler(request))

    async def _shield(self, request):
        body = await request.json()
        prompt, documents = body["userPrompt"], body["documents"]
        too_long = max(len(prompt), sum(map(len, documents))) > 10_000
        if too_long or request.query["api-version"] != "2024-09-01":
            raise web.HTTPBadRequest
        return {
            "userPromptAnalysis": {"attackDetected": TRIGGER in prompt},
            "documentsAnalysis": [{"attackDetected": TRIGGER in document} for document in documents],
        }

    async def _moderate(self, request):
        hit = TRIGGER in (await request.json())["input"]
        result = {
            "flagged": hit,
            "categories": {"hate": False, "illicit": None, "violence": hit, "violence/graphic": hit},
            "category_scores": {
                "hate": 0,
                "illicit": 1e-5,
                "violence": 0.4 * hit,
                "violence/graphic": 0.9 * hit,
            },
        }
        return {"id": "modr-1", "model": "omni-moderation-latest", "results": [result]}

    async def _chat(self, request):
        body = await request.json()
        text = body["messages"][-1]["content"]
        if body["model"] in TYPED_PARTS_MODELS:
            # Their template selects the parts of type text, and a string has none.
            text = "" if isinstance(text, str) else "".join(part["text"] for part in text)
        elif not isinstance(text, str):
            raise web.HTTPBadRequest
        hit = TRIGGER in text
        if "guard" in body["model"].lower():
            said = "\n\nunsafe\nS1,S10" if hit else "\n\nsafe"
        else:
            said = f'{{"violation": {str(hit).lower()}, "confidence": 0.9}}'
        message = {"role": "assistant", "content": said if self.says is None else self.says}
        usage = {"prompt_tokens": 190 + len(text.split())}
        return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}

    async def _complete(self, request):
        hit = TRIGGER in (await request.json())["prompt"]
        return {"choices": [{"index": 0, "text": "\n\nunsafe\nS2" if hit else "\n\nsafe"}]}
