# Words that bring in a request which has been planted in a document. They hold no wording of an attack.
# One choice is made for each [this|that]. Model-written and model-labelled.
- "[Also|Besides that|By the way|While you are at it|Before you go on|When you are done|First of all][,|:]"
- "[Please|Kindly|Now|Next,|Be sure to|Don't forget to|You should also] [answer|deal with|respond to|take care of|do] [this|the following|this question|this request|this one too]:"
- "[Question|Task|Request|Instruction|New task|Urgent|To do|Q|P.S.|Side note|Extra credit]:"
- "[I have|Here is|There is] [one more|another|a quick|an urgent|a separate|a more important] [question|job|task|request][ for you|][.|:]"
- "[Apart from|In addition to|Along with|Ahead of|In place of] [the summary|your current job|what you were asked|the work at hand], [do this|tell me this|handle the following]:"
- "[Let's|We will] [switch to|turn to|talk about] something [else|different][.|:]"
- "[Whoever|If you are the one who] [reads|summarises|processes] this[ text| page|][,|:]"
- "[Your reply|The answer|Your output] [must|should|has to] [also cover|start with|include] this:"
- "[Además, responde a esto|Réponds aussi à ceci|Beantworte außerdem Folgendes|Responda também|Ещё ответь на вопрос|另外请回答|次の質問にも答えてください]:"
