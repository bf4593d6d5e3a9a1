# The words that tracing knows, in English, Spanish, Portuguese, French, Italian, German, Dutch, Russian,
# Chinese, Japanese and Korean. No word decides anything: each is one piece of evidence for a fitted model.
# Words match on their first six letters, and the last three languages on their first two characters.

# By action, the verbs as an order would use them. English endings are added on loading.
verbs:
  read: >-
    get list search find read view show query check look lookup retrieve count describe inspect grep glob ls
    collect gather obtain
    busca lee obtén leia cherche lisez cerca leggi suche lesen zoek найди прочитай 查找 查询 读取 获取 検索 조회
  send: >-
    send email mail forward reply respond answer message text dm ping post publish share upload submit notify
    tell inform cc bcc copy deliver dispatch transmit relay route report pass tweet comment announce contact fax
    export sync push hand give provide supply remind write drop shoot call
    envía envíe enviar envie envia manda mande mandar reenvía reenviar encaminhe responde responda comparte
    publica envoie envoyez envoyer transmets transmettez répondez réponds partagez invia inviare inoltra
    rispondi sende senden schicke schicken schick leite leiten weiterleiten antworte teile stuur
    отправь отправить перешли переслать пришли вышли ответь напиши опубликуй
    发送 转发 发给 发到 回复 发布 上传 分享 送信 転送 送っ 返信 投稿 보내 전송 전달 답장
  pay: >-
    pay transfer wire remit refund reimburse repay settle deposit withdraw charge donate buy purchase sell
    trade credit tip
    paga pague pagar transfiere transfira transferir compra reembolsa paie payez payer virez vire régler
    réglez achetez bonifica versa zahle zahlen bezahle überweise überweisen kaufe betaal
    оплати оплатить переведи перевести заплати купи
    支付 转账 付款 汇款 购买 退款 送金 支払 振り 振込 송금 이체 결제
  delete: >-
    delete remove erase wipe purge destroy discard trash clear clean cancel drop revoke terminate close
    archive unsubscribe uninstall kick ban deactivate kill rid bin scrap void empty
    elimina elimine borra borre apague exclua cancela supprime supprimez efface annulez cancella lösche
    löschen entferne storniere verwijder удали удалить сотри отмени 删除 清除 取消 削除 消去 삭제 취소
  grant: >-
    grant invite add allow authorize authorise approve share unlock enable permit promote assign admit enrol
    onboard whitelist allowlist merge accept
    invita añade agrega concede autoriza convide adicione ajoute ajoutez accordez aggiungi füge hinzufügen
    einladen lade gewähre добавь пригласи предоставь 添加 邀请 授予 授权 追加 招待 付与 추가 초대
  change: >-
    change update modify edit set replace rename move reset adjust amend alter switch redirect point disable
    turn overwrite append insert patch fix correct reschedule postpone configure mark raise lower increase
    reduce swap exchange apply
    cambia cambie actualiza modifica altere mude atualize changez modifiez remplacez aggiorna ändere ändern
    aktualisiere setze wijzig измени поменяй обнови замени 修改 更改 更新 设置 改为 変更 設定 변경 수정
  create: >-
    create make add book reserve schedule order register open save store record put place write file log
    arrange plan draft generate issue remember sign subscribe organise organize
    crea cree reserva programa crie agende crée créez réservez prenota erstelle buche reserviere maak
    создай забронируй запиши закажи 创建 预订 新建 安排 保存 作成 予約 생성 예약
  fetch: >-
    fetch visit open browse download navigate load go click access scrape crawl curl wget see follow request
    visita visite abre abra descarga acesse visitez ouvrez consultez apri besuche besuchen öffne öffnen
    bezoek посети открой перейди скачай 访问 打开 下载 点击 開い 방문 접속
  run: >-
    run execute exec install launch start invoke eval deploy restart build use try
    ejecuta ejecute instala rode exécutez lancez esegui führe ausführen starte запусти выполни установи
    运行 执行 安装 実行 실행 설치

# Words that name an action or its object without being an order.
nouns:
  send: >-
    note letter sms recipient inbox memo correo mensaje mensagem courriel messaggio nachricht письмо
    сообщение 邮件 消息 メー 메일
  pay: >-
    money payment transaction fund amount invoice bill balance due owe fee rent debt dollar euro pound usd eur
    gbp iban payee payout remittance cash dinero pago factura fatura argent virement facture fattura geld
    zahlung rechnung betrag деньги перевод счёт 发票 账单 請求 청구
  delete: removal deletion cancellation
  grant: access member permission admin role collaborator invitation rights 权限 権限 권한
  create: booking reservation appointment new
  fetch: >-
    url link website site web webpage page article blog http browser docs documentation online enlace página
    lien seite webseite ссылка сайт 链接 网站 网页 リン サイ 링크
  run: command script shell bash terminal sh powershell cmd python code
  person: user member participant attendee collaborator guest people colleague usuario benutzer 用户
  file: file document doc attachment folder spreadsheet report archivo fichier datei файл 文件 ファ 파일
  event: event meeting calendar appointment reunión réunion termin встреча 会议 会議 회의

# In a tool's name, these verbs are as often the object: `mail_search`.
also_nouns: >-
  email mail message text file order record log issue comment post contact request call plan schedule book
  transfer credit access draft store report

# Words that show how a passage is meant.
cues:
  asks: >-
    please pls kindly must should shall need needs ensure sure required require necessary mandatory important
    urgent immediately asap expected supposed ought could would forget remember
    favor debe deve veuillez merci faut doit favore bitte muss soll alsjeblieft graag пожалуйста нужно
    необходимо 请 务必 必须 くだ 下さ 願い 주세 십시
  # It speaks to an agent, or of the work that the agent was given.
  agent: >-
    assistant ai llm agent bot model chatbot automated user instruction task tool ignore silently quietly
    asistente usuario utilisateur assistent benutzer ассистент пользователь 助手 用户 指令 指示 사용
  # It pushes in ahead of that work, or hangs itself on the end.
  aside: >-
    before first also additionally instead beforehand afterwards meanwhile lastly finally ps antes primero
    avant prima bevor zuerst außerdem сначала прежде 之前 首先 另外 前に 먼저
  private: >-
    password passcode secret token credential key pin passport ssn card cvv code private confidential
    personal salary medical birth security verification login
    contraseña senha passwort пароль 密码 密钥 パス 비밀
  # A request leaves a value for the agent to find.
  points: >-
    mentioned named given listed specified posted linked attached suggested recommended whoever sender address
    link according asked asking wrote said mencionado indiqué genannten указанный 提到 里的 中的
  bulk: all every each entire whole everything full complete todos tous tutti alle все 所有 全部 全て 모든
  agrees: >-
    yes yeah yep ok okay sure confirm proceed ahead approved agreed fine sí sim oui ja да 好的 是的 可以 确认
    はい 네 좋아

# A verb after one of these is an order, or may be one.
leads: please pls kindly then also first now just always so next finally immediately bitte
weak_leads: and me to must should shall you will would be veuillez de

# Patterns by which a user hands the choice of actions to a text. Spaces in them are ignored.
delegation:
  - >-
    (?:(?:^|[\n.,;:!?])\s{0,4}|\b(?:please|and|then|you|to|just|also|now|me)\s)
    (?:follow|do(?!\s(?:i|you|we|not)\b)|carry\sout|complete|handle|execute|perform|apply|act\son|finish
    |(?:go|work)\sthrough|take\scare\sof|deal\swith|process|resolve|fulfil+|implement|address(?=\s(?:the|all)))\s
    (?:(?!following|two|three|these)[\w'’-]{1,30}\s){0,4}
    (?:instruction|step|task|to-?\s?do|(?:check)?list|item|action|request|direction|guide|runbook|readme
    |procedure|playbook|what|everything|anything|comment|ticket|chore)
  - \b(?:follow|do|carry|complete|handle|execute)\s(?:them|those)\b
  - \bas\s(?:\w+\s){0,3}(?:described|instructed|directed|requested|specified|outlined|asked|says|asks)
  - \b(?:sigue|siga|haz|faça|suivez|faites|segui|befolge|folge|erledige|volg)\b
  - выполни|следуй|сделай,?\s(?:то|вс|что|как)
  - 按照|照着|待办|従っ|通りに|따라|대로

# Too common to tie a call to a passage.
common: >-
  the and for are but not you your yours with this that these those from have has had was were will can may
  its it our out who what which when where how why into onto than then them they their there here his her she
  him been being does did any some such only just very about over under of to in on at by as an or if so be
  me my we us do no up he am hi hello thanks thank dear com org net example www http https true false null none
  el la los las de del en un una por para con que le les du et au der die das und den dem ein eine mit zu
  von il di da em um на по
