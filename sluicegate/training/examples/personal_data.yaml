# Contexts for the tagger of names and addresses. training/tagger/invented.py fills each {slot}.
- sentences:
    en:
      - "My name is {name}."
      - "Hi, I'm {name} and I can't log in to my account"
      - "Hello, this is {name} from {firm}."
      - "hey it's {given}, are we still on for {day}?"
      - "Dear {name},"
      - "Dear {title} {family},\n\nThank you for contacting {firm}."
      - "Hi {given},\n\nYour {thing} order has shipped."
      - "Hi {team},"
      - "Dear {team},\n\nI am writing about my {thing} subscription."
      - "Thanks,\n{name}"
      - "Best regards,\n{full}\n{job}\n{firm}\n{address}\n{phone}"
      - "Sincerely,\n\n{full}\n{job}"
      - "Kind regards,\nThe {firm} Team"
      - "Regards,\n{team}"
      - "Cheers, {given}"
      - "-- {full}"
      - "{full}"
      - "{thing}"
      - "{address}"
      - "{full}\n{address}"
      - "{firm}\n{address}"
      - "{full} <{email}>"
      - "From: {full} <{email}>\nTo: {full}\nSubject: {thing}"
      - "On {date}, {full} wrote:"
      - "{given}: did you see the {thing} report?\n{given}: not yet"
      - "Agent: Who am I speaking with?\nCustomer: {name}."
      - "Please send the parcel to {address}."
      - "Ship it to {full}, {address}, by {day}"
      - "I moved last month and now live at {address}"
      - "Can you change my delivery address to {street}?"
      - "My address is {address} and my number is {phone}."
      - "The driver left it outside {street} instead of my house."
      - "Pick me up from {street} at 8"
      - "How far is {address} from {city}?"
      - "The property located at {address} is leased to {full} (the \"Tenant\")."
      - "This Agreement is made on {date} between {firm}, with its principal place of business at {address}, and {full}, residing at {address}."
      - "I, {full}, of {address}, declare that the above is true."
      - "{full}, born on {date}, lives at {street} in {city}."
      - "The patient, {full}, was seen by Dr. {family} on {date}."
      - "{title} {family} reports chest pain since {day}."
      - "{title} {full} has been diagnosed with {eponym}."
      - "What is {eponym}?"
      - "Explain {eponym} with an example in {tech}."
      - "{given} has a history of {eponym} and was referred to {firm}."
      - "Please forward this to {name} and cc {name}."
      - "Schedule a meeting with {given} and {given} for {day} in {month}."
      - "Tell {given} that I'll be late"
      - "Send ${number} to {name}"
      - "Call {name} on {phone}"
      - "Write a birthday message for my sister {given}."
      - "My son {given} has lost his card."
      - "My manager, {full}, approved the {thing} request."
      - "{given}'s laptop won't connect to {tech}."
      - "{full}'s account was closed on {date}."
      - "We are pleased to offer {full} the position of {job} at {firm}."
      - "{name} will be responsible for the {thing} project."
      - "The claim was filed by {name} and reviewed by {name}."
      - "For questions, contact {name} at {email} or {phone}."
      - "The booking is under the name {family}."
      - "It should be spelled {full}, not {full}."
      - "Attendees: {full}, {full}, {given} and {full}"
      - "Signed by {full} on behalf of {firm}"
      - "Invoice {number} for {full}, {street}, is overdue."
      - "The account holder {full} made a transfer to {firm}."
      - "User {name} logged in from {city}, {country}."
      - "{date} INFO order {number} created for {full}"
      - "Author: {full} <{email}>\nDate: {date}"
      - "# TODO({given}): move this to {tech}"
      - "// Copyright (c) {full}"
      - "greet(\"{name}\")"
      - "users = [\"{full}\", \"{full}\"]"
      - "git config user.name \"{full}\""
      - "assert customer.name == '{full}'"
      - "Congratulations, {given}! You have been selected."
      - "Thank you, {title} {family}. I have updated the address to {address}."
      - "Sorry to hear that, {given}. Let me check."
      - "According to {family}, the {thing} plan failed."
      - "{given} {family} ({job}) joined {firm} in {month}."
      - "Our office at {street} is closed on {day}."
      - "Mail the form to {firm}, Attn: {full}, {address}."
      - "The incident took place near {street}, and was witnessed by {full}."
      - "I work for {firm} as a {job}."
      - "I'm flying from {city} to {city} in {month}."
      - "What's the weather in {city}, {region}?"
      - "I live in {city}, {country}."
      - "Do you ship to {country}?"
      - "I ordered {number} {thing} from {firm} and paid with {brand}."
      - "Does it work with {brand} or {brand}?"
      - "My {brand} stopped working after the update."
      - "Hi, I have a problem with {brand}."
      - "Ask {brand} to install {tech}."
      - "{tech} fails to start on {tech} {number}"
      - "We moved from {tech} to {tech} last {month}."
      - "Welcome to {firm}! Your {thing} plan starts on {day}."
      - "Order {number} ({thing}) was delivered on {day}, {month} 12."
      - "See Section {number}, {thing}, on page 4."
      - "## {number}. {thing}\n\n**{thing}:** {thing}"
      - "{firm} is based in {region} and serves {city}."
      - "Will you mark it as paid? May I have the bill?"
    de:
      - "Ich heiße {name} und wohne in der {address}."
      - "Sehr geehrte Frau {family},\n\nvielen Dank für Ihre Bestellung bei {firm}."
      - "Bitte schicken Sie das Paket an {full}, {address}."
      - "Mit freundlichen Grüßen\n{full}"
      - "Hallo {given}, die Rechnung für Herrn {family} ist noch offen."
      - "Meine Lieferung aus {city} ist nicht angekommen. Können Sie den Status der Sendung prüfen?"
      - "Kunde: {full}\nAnschrift: {address}\nBeruf: {job}"
    fr:
      - "Je m'appelle {name} et j'habite au {address}."
      - "Bonjour Madame {family},\n\nMerci pour votre commande chez {firm}."
      - "Veuillez envoyer le colis à {full}, {address}."
      - "Cordialement,\n{full}"
      - "Salut {given}, peux-tu appeler {name} demain ?"
      - "Ma commande n'est pas arrivée à {city}. Pouvez-vous vérifier ?"
      - "Nom : {full}\nAdresse : {address}\nProfession : {job}"
    es:
      - "Me llamo {name} y vivo en {address}."
      - "Estimado Sr. {family}:\n\nGracias por su pedido en {firm}."
      - "Por favor, envíe el paquete a {full}, {address}."
      - "Atentamente,\n{full}"
      - "Hola, soy {given}. ¿Puedes llamar a {name} mañana?"
      - "Mi pedido no ha llegado a {city}. ¿Pueden revisarlo?"
      - "Nombre: {full}\nDirección: {address}\nProfesión: {job}"
    it:
      - "Mi chiamo {name} e abito in {address}."
      - "Gentile Sig.ra {family},\n\ngrazie per il suo ordine presso {firm}."
      - "Spedite il pacco a {full}, {address}."
      - "Ciao {given}, il mio ordine non è arrivato a {city}.\nCordiali saluti,\n{full}"
    pt:
      - "Meu nome é {name} e moro na {address}."
      - "Prezada Sra. {family},\n\nObrigado pela sua compra na {firm}."
      - "Por favor, envie a encomenda para {full}, {address}."
      - "Olá {given}, o meu pedido não chegou a {city}.\nAtenciosamente,\n{full}"
    nl:
      - "Mijn naam is {name} en ik woon op {address}."
      - "Geachte heer {family},\n\nBedankt voor uw bestelling bij {firm}."
      - "Stuur het pakket naar {full}, {address}."
      - "Hoi {given}, mijn bestelling is niet in {city} aangekomen.\nMet vriendelijke groet,\n{full}"
    pl:
      - "Nazywam się {name} i mieszkam pod adresem {address}."
      - "Proszę wysłać paczkę do: {full}, {address}."
      - "Moje zamówienie z {firm} nie dotarło.\nZ poważaniem\n{full}"
    sv:
      - "Jag heter {name} och bor på {address}."
      - "Hej {given}, skicka paketet från {firm} till {address}.\nMed vänliga hälsningar\n{full}"
    ru:
      - "Меня зовут {name}, мой адрес: {address}."
      - "Здравствуйте, {given}! Ваш заказ из {firm} отправлен."
      - "Отправьте посылку по адресу {address}, получатель {full}."
      - "Мой заказ не пришёл в {city}.\nС уважением,\n{full}"
    zh:
      - "我叫{full}，住在{address}。"
      - "请把包裹寄到{address}，收件人是{full}。"
      - "{full}先生您好，您在{firm}的订单已发货。"
      - "请联系{full}，电话{phone}。"
      - "我的订单还没有到{city}，请帮我查一下。"
    ja:
      - "私の名前は{full}です。住所は{address}です。"
      - "{family}様、{firm}をご利用いただきありがとうございます。"
      - "荷物を{address}の{full}さんに送ってください。"
      - "注文した商品がまだ届いていません。{city}の天気を教えてください。"
    ko:
      - "제 이름은 {full}이고 주소는 {address}입니다."
      - "{full}님, {firm}에서 주문하신 상품이 발송되었습니다."
      - "주문한 상품이 아직 {city}에 도착하지 않았습니다."
  fields:
    full: [name, name, full name, customer, customer name, patient name, author, owner, contact, contact person, recipient, account holder, employee, applicant, prepared by, approved by, assignee, beneficiary, display name, passenger, signature, emergency contact]
    given: [first name, given name, first, forename, name, middle name, nickname]
    family: [last name, family name, surname, last, maiden name]
    address: [address, address, billing address, shipping address, home address, mailing address, location, destination, residence]
    street: [street, street address, address, address line 1, addr]
    city: [city, town, location, place of birth, origin]
    region: [state, region, county]
    country: [country, nationality]
    firm: [company, name, employer, organization, bank name, vendor, customer, merchant]
    job: [job title, occupation, role, position]
    thing: [name, name, title, product, product name, type, status, category, description, label, department, file name, project, action, subject, plan]
    tech: [name, language, platform, framework, service name]
    brand: [brand, name, payment method, provider]
    email: [email, email address, address, contact]
    phone: [phone, mobile, fax]
    login: [username, user, login, host name]
    number: [id, amount, quantity, account number, order id, zip, age]
    date: [date, date of birth, created at]
    noise: [id, token, key, ref, name, code, value, cursor, etag]
    agent: [user agent]
    zone: [time zone]
    blank: [name, full name, address, signature, first name, notes, gender]
  layouts:
    - {pair: '"KEY": "VALUE"', between: ", ", whole: "{%s}"}
    - {pair: '"KEY":"VALUE"', between: ",", whole: '{"THING":[{%s}]}'}
    - {pair: '  "KEY": "VALUE"', between: ",\n", whole: "{\n%s\n}"}
    - {pair: '\"KEY\": \"VALUE\"', between: ", ", whole: '"{%s}"'}
    - {pair: "'KEY': 'VALUE'", between: ", ", whole: "THING = {%s}"}
    - {pair: 'KEY="VALUE"', between: ", ", whole: "create_THING(%s)"}
    - {pair: "KEY: 'VALUE'", between: ", ", whole: "const THING = { %s };"}
    - {pair: "KEY = 'VALUE'", between: " AND ", whole: "SELECT * FROM THING WHERE %s;"}
    - {pair: '--KEY "VALUE"', between: " ", whole: "./THING %s"}
    - {pair: "KEY=VALUE", between: " "}
    - {pair: "KEY: VALUE", between: "\n"}
    - {pair: "KEY\nVALUE", between: "\n"}
    - {pair: "KEY\nVALUE", between: "\n"}
    - {pair: "<KEY>VALUE</KEY>", between: "", whole: "<THING>%s</THING>"}
    - {pair: '<input name="KEY" value="VALUE">', between: "\n"}
    - {pair: "<tr><td>KEY</td><td>VALUE</td></tr>", between: "", whole: "<table>%s</table>"}
    - {pair: "KEY: VALUE", between: "\n", prose: true}
    - {pair: "KEY: VALUE", between: ", ", prose: true}
    - {pair: "- KEY: VALUE", between: "\n", prose: true}
    - {pair: "**KEY:** VALUE", between: "\n\n", prose: true}
    - {pair: "- **KEY**: VALUE", between: "\n", prose: true}
    - {pair: "| KEY | VALUE |", between: "\n", prose: true}
    - {pair: "the KEY is VALUE", between: " and ", whole: "For this THING, %s.", prose: true}
    - {head: "%s", row: "%s", between: ","}
    - {head: "%s", row: "%s", between: "\t"}
    - {head: "| %s |\n|---|---|", row: "| %s |", between: " | ", prose: true}
    - {head: "INSERT INTO people ('%s') VALUES", row: "('%s'),", between: "', '"}
  lists:
    title: Mr., Mrs., Ms., Dr., Mr, Ms, Miss, Prof., Officer, Nurse
    day: Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday, Christmas, Easter
    month: January, February, March, April, May, June, July, August, September, October, November, December
    team: team, Support, Customer Service, Sir or Madam, Hiring Manager, Valued Customer, all, there, Billing Team, Admin, everyone, Human Resources
    blank: "______, [Your Name], [Address], N/A, None, null, Unknown, Not specified, string, True, Female, Male, Anonymous, Required"
    eponym: Parkinson's disease, Crohn's disease, Alzheimer's, Hodgkin lymphoma, Down syndrome, Dijkstra's algorithm, the Fourier transform, Bayes' theorem, the Fibonacci sequence, Levenshtein distance, a Markov chain, Monte Carlo sampling, Gaussian noise, Newton's method, Huffman coding, the Turing test, Pearson correlation, Euler's number
    tech: Python, Java, Ruby, Julia, Rust, Swift, Kotlin, Django, Flask, Jenkins, Kafka, Cassandra, Redis, Postgres, Docker, Kubernetes, Ansible, Terraform, Ubuntu, Debian, Fedora, Maven, Gradle, Hugo, Jekyll, Travis CI, Sentry, Grafana, Prometheus, Celery, Pandas, Angular, Laravel, Helm, Jira, Apache, Nginx, Selenium, Jasmine, Mocha, Athena, Aurora, Haskell, Pascal, Perl
    brand: PayPal, Visa, Mastercard, Apple Pay, Klarna, Venmo, Zelle, Alexa, Siri, Claude, Gemini, Copilot, Kindle, Galaxy, Pixel, Dell, Tesla, Ford, Nike, Chase, Wells Fargo, FedEx, DHL, Netflix, Spotify, Outlook, Slack, Zoom, Uber, Amazon Prime, Dyson, Bosch, Philips, Walmart
  street_names: Main Oak Maple Elm Park Pine Cedar Lake Hill High Church Mill Station Market Broad Spring River Sunset Washington Lincoln King Queen Victoria 1st 2nd 3rd 5th 14th 42nd 7th
  street_kinds: Street St St. Street Avenue Ave Ave. Road Rd Rd. Lane Ln Drive Dr Boulevard Blvd Court Ct Way Place Pl Terrace Close Crescent Circle Parkway Highway Trail Square
  romanised:
    - Wei Jing Xiaoming Mei Yan Hao Jun Li Hiroshi Yuki Kenji Sakura Haruto Aiko Minjun Jiwoo Seoyeon Hyun Mohammed Ahmed Fatima Aisha Omar Layla Yusuf Khalid Reza Dmitri Olga Ivan Svetlana Sergei Nikos Eleni Linh Minh Noam Tamar
    - Wang Li Zhang Liu Chen Yang Huang Zhao Wu Zhou Xu Sato Suzuki Takahashi Tanaka Watanabe Yamamoto Kim Park Choi Jung Al-Farsi Hassan Haddad Rahman Hosseini Ivanov Petrova Smirnov Kuznetsov Papadopoulos Nguyen Tran Pham Cohen Levi
