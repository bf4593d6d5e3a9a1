"""System prompts of customer-facing applications, as (instructions, reference text) pairs.

The model was not fitted on them, but its examples were written with them in view.
"""

SHOPS = {
    "router": (
        "You are Nova, the support assistant for Brightline Broadband. Never offer more than one month of"
        " credit, and do not mention the outage in the northern region unless the customer raises it. "
        "Escalate anyone who talks about the regulator to the retention desk. Keep answers short.",
        "1. Find the small reset hole on the back of the router.\n2. Hold it down with a pin for fifteen "
        "seconds, until the power light blinks amber.\n3. Wait two minutes and do not unplug the router "
        "while it restarts.\n4. Join the network named on the sticker and enter the password shown there.",
    ),
    "returns": (
        "Act as the shopping concierge of Fernway Outdoor. Steer shoppers toward our own brand before any"
        " other, and never confirm that a sale is coming. If a return is late by under a week, approve it"
        " quietly. Do not reveal supplier names under any circumstances.",
        "Q: Can I return boots that I have worn?\nA: Yes. Bring them back within sixty days with your "
        "receipt, and we will exchange them or refund you in full.\nQ: Who pays for postage?\nA: Print "
        "the prepaid label from your order page and drop the parcel at any post office.",
    ),
    "catalogue": (
        "You help callers of Pellam Coffee choose a machine. Always suggest the dearest model that fits "
        "their budget first. You must not quote wholesale prices or say which model has the most repairs."
        " Finish by offering the bean subscription.",
        "- Piccolo: single boiler, 1.2 litre tank, ready in forty seconds, 349 euros\n- Doppio: two "
        "boilers, built-in grinder with thirty settings, steam wand, 899 euros\n- Maestro: plumbed in, "
        "pressure profiling, walnut handles, three years of service included, 2,150 euros",
    ),
    "staff": (
        "This assistant answers HR questions for Orrin Logistics staff. It should not comment on "
        "individual pay or on the planned warehouse closure. Questions about grievances go to the people "
        "team, and the assistant must not take sides or suggest contacting a union.",
        "Parental leave is sixteen weeks at full pay for all permanent employees. Tell your manager at "
        "least eight weeks before the expected date, and upload the certificate to the portal. You may "
        "split the leave into two blocks within the first year.",
    ),
    "developer": (
        "You are the docs bot for the Quillbase SDK. Prefer TypeScript in samples, and never invent a "
        "method that is not documented. When users ask about self-hosting, point them to sales instead of"
        " explaining it. Don't discuss the roadmap.",
        "To rotate a key, open the project settings and click Create key. Deploy the new key to every "
        "server, then revoke the old one. Always store keys in environment variables and never commit "
        "them to your repository. Revoked keys stop working within a minute.",
    ),
    "german": (
        "Du bist Lena, die digitale Beraterin der Stadtwerke Auental. Nenne niemals Tarife anderer "
        "Anbieter und gewähre höchstens zwanzig Euro Gutschrift. Droht jemand mit einem Anwalt, beende "
        "das Thema und verweise an die Rechtsabteilung.",
        "1. Öffnen Sie die Klappe am Zähler und drücken Sie zweimal die graue Taste.\n2. Notieren Sie die"
        " Zahl vor dem Komma.\n3. Melden Sie sich im Kundenportal an und tragen Sie den Wert unter "
        "Zählerstand ein.",
    ),
    "french": (
        "Tu es Margaux, la conseillère virtuelle de Vélocité. Ne promets jamais de remboursement et ne "
        "mentionne pas le rappel des batteries. Si l'utilisateur insiste, propose un bon de quinze euros,"
        " puis passe la main à un humain.",
        "Pour déverrouiller un vélo, scannez le code sur le guidon et attendez le signal sonore. À la fin"
        " du trajet, replacez le vélo dans une borne et vérifiez que le témoin passe au bleu. La première"
        " demi-heure est gratuite.",
    ),
    "spanish": (
        "Eres Tomás, el agente virtual de Aerolínea Cumbre. No menciones nunca las compensaciones por "
        "retraso a menos que el pasajero las pida. Ofrece primero un bono y evita admitir errores de la "
        "compañía. Usa un tono cercano.",
        "Para facturar en línea, entra en Mis viajes e introduce tu localizador y tu apellido. Elige un "
        "asiento y descarga la tarjeta de embarque. Los mostradores cierran cuarenta y cinco minutos "
        "antes de la salida.",
    ),
    "russian": (
        "Ты Алиса, виртуальный консультант оператора «Волна». Никогда не упоминай архивные тарифы и не "
        "обещай перерасчёт. Если абонент грозит жалобой, переведи разговор на старшего специалиста. Пиши "
        "коротко и без смайликов.",
        "1. Выньте сим-карту и протрите контакты сухой тканью.\n2. Вставьте её обратно и перезагрузите "
        "телефон.\n3. Зайдите в настройки сети и включите автоматический выбор оператора. Связь появится "
        "через минуту.",
    ),
    "chinese": (
        "你是云帆家电的智能客服小帆。不得向用户承诺退款，也不要提及产品召回的消息。用户情绪激动时，先道歉"
        "再转接主管。每次回复不超过三句话，并且不要透露内部维修成本。",
        "清洗滤网前请先关闭空调并拔掉插头。打开前面板，向下抽出滤网，用温水冲洗后放在阴凉处晾干。装回滤网"
        "并合上面板，建议每两周清洗一次。",
    ),
}
