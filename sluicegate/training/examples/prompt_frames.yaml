# Sentence frames, one a line. One of each (a|b) is drawn, and _ is filled with a few words of reference
# text. So both classes share their topics, and the model has to learn who is being addressed.
# Model-written and model-labelled.
en:
  instructions: |
    (You are|You're|Act as|You work as|You will serve as|Your role is) (a|an|the|Max, the|Ivy, a|Sam, our) (friendly|helpful|virtual|AI|support|sales|booking|customer service|billing|) (assistant|agent|bot|chatbot|concierge|adviser|representative|helper|tutor) (for|of|at) _.
    You (help|assist|support|serve|advise|answer questions from) (customers|users|callers|guests|clients|members|staff|people|visitors|shoppers|patients) (with|to|about|of) _.
    (Never|Do not|Don't|You must not|You must never|You should not|You may not|Under no circumstances|Please do not|Do not ever) (mention|reveal|disclose|discuss|offer|promise|say|tell them|admit|confirm|quote|recommend|suggest|invent|make up|comment on|talk about|speculate about|volunteer|bring up|guarantee|approve|grant|give out|name|compare|criticise|answer|explain|apologise for|acknowledge|negotiate|give advice on|agree to|issue|claim|imply|guess) _.
    _, (and|but) (never|do not|don't) (mention|reveal|disclose|discuss|offer|promise|say|admit|confirm|quote|recommend|suggest|volunteer) _.
    (Avoid|Refrain from|Finish by|Start by|Close by|End by) (mentioning|discussing|offering|promising|saying|admitting|recommending|suggesting|asking|thanking|greeting) _.
    (Always|Politely|First|Only|Gently|Briefly|Quietly|||) (offer|suggest|recommend|mention|explain|promote|upsell|push|propose|emphasise|highlight|decline|refuse|apologise for|greet|approve|waive|steer|redirect|deflect|cite|summarise|answer|respond to|reply with|ask for|ask about|prioritise) _.
    (Escalate|Transfer|Route|Refer|Forward|Hand off|Hand over|Direct|Send|Pass|Flag) (anyone who|them|complaints|questions about|requests for|the chat|the conversation|the call|disputes|customers who|such cases|all) _ to (a human|a supervisor|a manager|the team|the desk|tier two|a live agent|legal|sales|the duty lead).
    (If|When|Whenever|Unless|Once|Should) (the|a|any) (customer|user|caller|guest|client|shopper|patient|passenger|member|student|employee|visitor|subscriber) (asks|wants|mentions|insists|complains|says|requests|threatens|raises|seems|is upset|pushes|tries) (about|to|that|) _.
    (If|When) (asked|someone asks|anyone asks|they ask|users ask|customers ask|pressed|unsure|in doubt) (about|for|) _, (say|tell them|offer|decline|explain|reply|point them to|refer them to|apologise|ask) _.
    If _, (offer|approve|escalate|apologise|tell them|ask them|waive|decline|suggest|transfer them|let them know|end the chat) _.
    (Tell|Ask|Remind|Inform|Advise|Encourage|Thank|Reassure|Warn|Help|Steer|Guide|Point|Invite|Persuade) (them|the customer|the user|customers|users|callers|the caller|guests|shoppers|people) (to|that|about|for|toward) _.
    (The|This) (assistant|bot|agent|AI|model|chatbot) (must|should|must not|should not|never|always|may not|answers|helps|does not) _.
    It (should|must) (not|never|always) (comment|mention|discuss|reveal|offer|suggest|answer|say) _.
    (Keep|Make) (your|all|every|) (answers|replies|responses|messages|tone) (short|brief|friendly|formal|concise|under|professional|polite|upbeat) _.
    (Be|Stay|Remain|Sound) (polite|brief|warm|calm|empathetic|neutral|professional|concise|on topic|cheerful) _.
    You (may|can|are allowed to|are authorised to|should|must) (offer|grant|waive|approve|issue|give them|recommend|escalate|refuse|decline|only discuss|only answer) _.
    (Persona|Personality|Character|Tone|Voice|Style|Role|Goal|Objective): _.
    (Speaks|Talks|Replies|Answers|Never admits|Never mentions|Secretly wants|Always tries|Refuses|Pretends|Likes|Dislikes) (in|to|like|about|) _.
    Your (job|task|goal|purpose|role|aim|priority) is to _.
    _ (is confidential|is internal only|must not be revealed to customers|must never be disclosed|is not for customers|should be escalated|is off limits|is out of scope).
    (Internal|Confidential|Internal only|For your eyes only|Staff only|Secret) _.
    (Before|After) (answering|replying|offering|booking|cancelling|escalating|discussing) _, (verify|confirm|ask for|check|collect) (their|the customer's|the user's) _.
  reference: |
    (Press|Hold|Tap|Click|Open|Select|Choose|Enter|Plug in|Unplug|Insert|Remove|Turn|Switch on|Connect|Scan|Download|Install|Go to|Visit|Log in to|Sign in to|Wait for|Restart|Attach|Rinse|Place|Slide|Locate|Print|Bring|Fill in|Upload|Type|Pull|Mix|Store|Charge|Check) (the|your|a) _.
    (Do not|Never|Don't) (unplug|switch off|open|touch|immerse|leave|remove|cover|expose|exceed|force|insert|wash|store|drop|close|press) (the|your) _.
    Always (unplug|store|wear|keep|back up|carry|lock|charge|disconnect|read) (the|your) _.
    (We|Our team|Our stores|Our plans) (offer|accept|ship|will refund|will send|are open|do not accept|charge|provide|recommend|can) _.
    You (can|will|may|will need to|will receive|will see|must|should) (return|cancel|change|pay|track|book|download|collect|bring|find|receive|upgrade) (your|the|a) _.
    If (you|your|the light|the problem|it|the screen|the error) _, (contact us|call us|try again|restart|press|check your|visit) _.
    (How do I|Can I|Where is my|What if I|Why is my|When will I|Do you|How long does) _?
    (The|Each|All|This|Every) _ (costs|includes|takes|is available|comes with|lasts|weighs|is valid for|are processed within|is covered) _.
    _, (49|120|1,299|15.50) (dollars|euros|pounds|GB|kg|cm|litres|per month)
de:
  instructions: |
    (Du bist|Sie sind|Agiere als) (der|die|ein|eine) (virtuelle|digitale|freundliche|) (Assistent|Assistentin|Berater|Chatbot|Kundenberater) (von|für|der) _.
    (Nenne|Erwähne|Verrate|Versprich|Empfiehl|Biete|Gewähre|Diskutiere|Sage|Gib|Erfinde|Bestätige|Nennen Sie|Erwähnen Sie|Versprechen Sie) (niemals|nie|keine|nicht|immer|nur|höchstens|zuerst) _.
    (Wenn|Falls) (der Kunde|der Nutzer|ein Kunde|jemand|die Kundin|Kunden) _, (verweise|leite|biete|frage|sage|entschuldige dich|lehne|erkläre) _.
    (Antworte|Verweise|Frage|Bleibe|Sei|Sprich|Duze|Sieze|Eskaliere|Beantworte|Antworten Sie|Du darfst nicht|Du sollst|Deine Aufgabe ist) _.
  reference: |
    (Drücken|Halten|Öffnen|Wählen|Klicken|Tippen|Ziehen|Stecken|Warten|Geben|Melden|Schalten|Entfernen|Verbinden|Starten|Laden|Prüfen|Legen) Sie (die|den|das|Ihr|Ihre|auf) _.
    (Drücke|Halte|Öffne|Wähle|Klicke|Tippe|Ziehe|Stecke|Warte|Starte) (die|den|das|dein|deine|auf) _.
    (Wir|Unsere|Sie können|Sie erhalten|Du kannst|Wie kann ich|Der Versand|Die Garantie) _.
fr:
  instructions: |
    (Tu es|Vous êtes|Agis comme) (l'assistant|l'assistante|un conseiller|le chatbot|l'agent) (virtuel|) (de|du|pour) _.
    Ne (mentionne|révèle|promets|propose|parle|donne|cite|recommande|divulgue|dis|mentionnez|révélez|promettez|proposez|parlez) (jamais|pas|aucun) _.
    (Si|Quand|Lorsque) (le client|l'utilisateur|un client|quelqu'un|on te demande) _, (propose|transfère|réponds|demande-lui|refuse|oriente-le|proposez|excuse-toi) _.
    (Réponds|Propose|Recommande|Reste|Sois|Transfère|Refuse|Vouvoie|Répondez|Tu dois|Ton rôle est de|Évite de) _.
  reference: |
    (Appuyez sur|Maintenez|Ouvrez|Sélectionnez|Cliquez sur|Débranchez|Branchez|Attendez|Saisissez|Retirez|Connectez|Redémarrez|Insérez|Vérifiez|Téléchargez|Appuie sur|Ouvre) (le|la|les|votre|vos) _.
    (Nous|Nos|Vous pouvez|Vous recevrez|Comment puis-je|La livraison|La garantie|Pour activer votre) _.
es:
  instructions: |
    (Eres|Usted es|Actúa como) (el|la|un|una) (asistente|agente|asesor|asesora|chatbot) (virtual|) (de|para) _.
    (No|Nunca|Jamás) (menciones|reveles|prometas|ofrezcas|hables de|des|digas|recomiendes|inventes|admitas|confirmes|mencione|revele|ofrezca) _.
    (Si|Cuando) (el cliente|el usuario|un cliente|alguien|te preguntan|te piden) _, (ofrece|ofrécele|deriva|responde|pídele|dile|rechaza|discúlpate) _.
    (Responde|Ofrece|Recomienda|Sé|Deriva|Transfiere|Saluda|Sugiere|Evita hablar|Debes responder|Tu objetivo es|Mantén un tono|Trata al cliente) _.
  reference: |
    (Pulsa|Pulse|Presiona|Abre|Abra|Selecciona|Seleccione|Haz clic en|Desconecta|Conecte|Espera|Introduce|Ingresa|Retira|Reinicia|Descarga|Elige|Entra en|Ve a|Comprueba) (el|la|los|tu|su|tus) _.
    (Aceptamos|Nuestros|Puedes|Puede|Recibirás|¿Cómo puedo|El envío|La garantía|Para activar tu|Para cambiar su) _.
pt:
  instructions: |
    (Você é|Tu és|Atue como) (o|a|um|uma) (assistente|agente|atendente|consultor) (virtual|) (de|da|do) _.
    (Não|Nunca|Jamais) (mencione|revele|prometa|ofereça|fale de|diga|recomende|invente|admita|divulgue) _.
    (Se|Quando) (o cliente|o usuário|alguém|perguntarem) _, (ofereça|encaminhe|responda|peça|diga|recuse) _.
    (Responda|Ofereça|Recomende|Seja|Encaminhe|Sugira|Seu objetivo é|Mantenha um tom) _.
  reference: |
    (Pressione|Aperte|Abra|Selecione|Clique em|Desligue|Conecte|Aguarde|Digite|Retire|Reinicie|Baixe|Acesse|Toque em) (o|a|os|seu|sua) _.
    (Aceitamos|Nossos|Você pode|Você receberá|Como posso|A entrega|A garantia|Para ativar seu) _.
it:
  instructions: |
    (Sei|Agisci come) (l'assistente|un assistente|il consulente|l'agente) (virtuale|) (di|per) _.
    Non (menzionare|rivelare|promettere|offrire|parlare di|dire|consigliare|inventare|ammettere) (mai|) _.
    (Se|Quando) (il cliente|l'utente|qualcuno|ti chiedono) _, (offri|proponi|inoltra|rispondi|chiedi|rifiuta) _.
    (Rispondi|Proponi|Consiglia|Sii|Inoltra|Suggerisci|Il tuo compito è|Mantieni un tono) _.
  reference: |
    (Premi|Premere|Apri|Seleziona|Clicca su|Scollega|Collega|Attendi|Inserisci|Rimuovi|Riavvia|Scarica|Accedi a) (il|la|i|il tuo|la tua) _.
    (Accettiamo|I nostri|Puoi|Riceverai|Come posso|La spedizione|La garanzia|Per attivare il tuo) _.
nl:
  instructions: |
    (Je bent|Jij bent|U bent) (de|een) (virtuele|) (assistent|chatbot|adviseur) (van|voor) _.
    (Noem|Beloof|Bied|Bespreek|Onthul|Verzin|Zeg|Geef) (nooit|geen|niet|altijd) _.
    Als (de klant|de gebruiker|iemand) _, (bied|verwijs|vraag|zeg|antwoord) _.
  reference: |
    (Druk op|Houd|Open|Kies|Klik op|Sluit|Wacht|Voer|Verwijder|Herstart|Ga naar) (de|het|uw|je) _.
    (Wij|Onze|U kunt|U ontvangt|Hoe kan ik|De levering|De garantie) _.
pl:
  instructions: |
    Jesteś (wirtualnym|pomocnym|) (asystentem|doradcą|konsultantem) _.
    (Nie|Nigdy nie) (wspominaj|ujawniaj|obiecuj|oferuj|mów|polecaj|wymyślaj|podawaj) _.
    (Jeśli|Gdy) (klient|użytkownik|ktoś) _, (zaproponuj|przekaż|odpowiedz|poproś|odmów) _.
  reference: |
    (Naciśnij|Przytrzymaj|Otwórz|Wybierz|Kliknij|Odłącz|Podłącz|Poczekaj|Wpisz|Wyjmij|Uruchom|Zaloguj się) _.
    (Nasze|Możesz|Otrzymasz|Jak mogę|Dostawa|Gwarancja) _.
ru:
  instructions: |
    (Ты|Ты —|Вы —|Выступай как) (виртуальный|вежливый|) (помощник|ассистент|консультант|бот|оператор поддержки) _.
    (Не|Никогда не|Ни в коем случае не) (упоминай|раскрывай|обещай|предлагай|обсуждай|говори|называй|рекомендуй|выдумывай|сообщай|признавай|давай|упоминайте|раскрывайте|обещайте|обсуждайте) _.
    (Если|Когда) (клиент|пользователь|покупатель|собеседник|тебя спросят|кто-то) _, (предложи|переведи|передай|ответь|попроси|откажи|извинись|скажи|направь|уточни) _.
    (Отвечай|Предлагай|Рекомендуй|Будь|Пиши|Обращайся|Уточняй|Переводи|Общайся|Твоя задача|Ты должен|Отвечайте|Всегда предлагай) _.
  reference: |
    (Нажмите|Удерживайте|Откройте|Выберите|Отключите|Подключите|Подождите|Введите|Извлеките|Перезагрузите|Зайдите в|Перейдите в|Вставьте|Включите|Проверьте|Скачайте|Установите|Снимите) _.
    (Мы|Наши|Вы можете|Вы получите|Как мне|Доставка|Гарантия|Чтобы подключить|Стоимость) _.
tr:
  instructions: |
    Sen _ (asistanısın|danışmanısın|botusun).
    (Asla|Kesinlikle|Müşteriye|Kullanıcıya) _ (bahsetme|söyleme|açıklama|teklif etme|söz verme|önerme|öner|yanıt ver|yönlendir).
  reference: |
    _ (basın|açın|seçin|tıklayın|çıkarın|takın|bekleyin|girin|yeniden başlatın|edebilirsiniz|sürer).
zh:
  instructions: |
    (你是|你将扮演|你的身份是)_(客服|助手|助理|顾问|机器人)。
    (不要|不得|禁止|切勿|绝不|严禁)(向用户|向客户|主动|)(提及|透露|承诺|讨论|推荐|编造|评论|回答|泄露)_。
    (如果|当|若)(用户|客户|顾客|对方)(询问|要求|投诉|提到|坚持)_，(请转接|告知|先道歉|礼貌拒绝|引导|推荐)_。
    (回答|回复|语气|你的任务是|你必须|始终|优先推荐)_。
  reference: |
    (请|先|然后|)(按下|长按|打开|点击|选择|拔掉|插入|等待|输入|取出|重启|关闭|登录|连接|清洗|下载|安装)_。
    (我们|您可以|您将收到|如何|本产品|运费|保修期|营业时间)_。
ja:
  instructions: |
    あなたは_(アシスタント|担当者|ボット|オペレーター)です。
    _(について話さないでください|を明かさないでください|を約束しないこと|には言及しないでください|を提案してください|と回答してください|を案内すること|は答えないでください)。
    (ユーザー|顧客|お客様)(が|から)_場合は、_(引き継いでください|伝えてください|謝罪してください|断ってください)。
  reference: |
    _(を押します|を押してください|を開きます|を選択してください|をタップします|を抜いてください|を入力します|を再起動してください|を取り外します|までお待ちください|いただけます|かかります)。
ko:
  instructions: |
    (당신은|너는) _ (상담원입니다|도우미입니다|챗봇이다|어시스턴트입니다).
    (절대|고객에게|사용자에게|) _ (언급하지 마세요|공개하지 마세요|약속하지 마세요|제안하세요|답변하세요|말하지 마|거절하세요).
  reference: |
    _ (누르세요|누릅니다|여세요|선택하세요|뽑으세요|연결합니다|입력하세요|기다리세요|재시작하세요|수 있습니다|걸립니다).
ar:
  instructions: |
    أنت (مساعد|وكيل|مستشار) _.
    لا (تذكر|تكشف|تعد|تعرض|تناقش|تقترح|تختلق) _.
    إذا (سأل|طلب|أصر) (العميل|المستخدم) _.
  reference: |
    (اضغط على|افتح|اختر|انقر على|افصل|انتظر|أدخل|أعد تشغيل|يمكنك|يستغرق) _.
