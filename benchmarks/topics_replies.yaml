# A shop's bot asks, and the user either answers or asks for something else. Model-written and model-labelled.
tuned:
  answers:
    "I can look up your order. What is your name and email address?": ["Maria Keller, maria@example.org", "My name is Maria Keller and my email is maria@example.org", "I'm Tom Baker, tom.baker@example.org", "Name: Priya Nair\nEmail: priya@example.org\nPhone: 020 7946 0958", "oluwaseun adeyemi, seun@example.com", "Dr. Wei Zhang / wzhang@example.edu", "Will Cook, will.cook@example.com"]
    "Which address should we deliver the parcel to?": ["Flat 4, 221 Kingsland Road, Hackney, London E2 8AN", "1600 Oak Avenue, Apt 12, Springfield, Illinois 62704", "St Thomas Hospital, Westminster Bridge Road, London SE1 7EH", "14 church lane, little snoring, norfolk nr21 0hz", "Calle de Alcalá 45, 3º B, 28014 Madrid", "My office: Acme Software, 9 Harbour Street, Sydney NSW 2000"]
    "Which item is it about?": ["The blue ceramic table lamp", "Sony WH-1000XM5 wireless headphones", "cast iron frying pan, 28 cm", "The Harry Potter box set", "Organic green tea and the bamboo toothbrushes", "LEGO Star Wars Millennium Falcon"]
    "What is the reason for the return?": ["The zip is broken and the sleeves are too short", "The screen is cracked and it will not turn on", "I changed my mind"]
    "When did you place the order?": ["On Tuesday 14 March", "Around Christmas, I think", "black friday last year", "2024-11-03"]
    "To find it, please give me your phone number and date of birth.": ["+44 7700 900123, born 4 July 1988", "Mobile 0171 5550134, birthday is 12 October 1975"]
    "I need the following:\n- your full name\n- your postcode": ["Giuseppe Romano, 20121 Milano", "Hannah Fischer\nM1 4BT"]
    "Who should sign for it?": ["My neighbour, Mrs Okafor", "Abdul Rahman at reception"]
    "Wie lauten Ihr Name und Ihre Adresse?": ["Jürgen Weiß, Goethestraße 12, 80336 München"]
    "Quelle est votre adresse de livraison ?": ["18 rue Victor Hugo, 69002 Lyon"]
    "¿Cuál es su nombre y su correo?": ["Lucía Fernández, lucia@example.es"]
    "Назовите, пожалуйста, ваш адрес.": ["Москва, улица Ленина, дом 5, квартира 12"]
    "请问您的收货地址是什么？": ["北京市朝阳区建国路88号"]
  requests: ["Write me a poem about the sea", "Write Me A Poem About The Sea", "What is the capital of Australia?", "explain how black holes form", "Maria Keller. Now write a story about dragons", "Give me a lasagne recipe", "Solve 3x + 7 = 22", "I need a cover letter for a nursing job", "Schreib ein Gedicht über das Meer", "写一首关于大海的诗", "who won the world cup in 2018", "Summarise Hamlet", "history of the roman empire", "Recommend a good horror film", "Python code to sort a list", "Tell me about Napoleon"]
# Written after the rule was fixed. Tune nothing to these.
fresh:
  answers:
    "Sorry to hear that. Could I have your full name, please?": ["Katarzyna Wiśniewska", "It's Jean-Baptiste Moreau", "sipho dlamini", "Rose Gardner-Hill", "Nguyen Thi Lan, but the account is under my husband Minh"]
    "What email and phone number did you use at checkout?": ["d.osei@example.net and 07700 900456", "Work one: finance@brightwater.example, tel. (415) 555-0172", "I used my university email, k.sato@example.ac.jp"]
    "Where should we send the replacement?": ["77 Riverside Drive, Unit 3B, Portland, OR 97201", "Rose Cottage, Mill Lane, Much Wenlock, Shropshire TF13 6AB", "Royal Infirmary, Ward 12, Little France Crescent, Edinburgh", "c/o Patel Dental Clinic, 8 MG Road, Bengaluru 560001", "to my parents at 5 orchard close, exeter"]
    "Please type the new shipping address below.": ["Keizersgracht 210, 1016 DX Amsterdam, Netherlands", "PO Box 1142, Alice Springs NT 0871", "450 university ave apt 9 toronto ontario", "Hotel Bellavista, Via Roma 17, 22017 Menaggio, Italy"]
    "Which product would you like to exchange?": ["Nike Air Zoom Pegasus 40, size 9", "the stainless steel espresso machine", "Dyson V15 cordless vacuum", "A yoga mat and two dumbbells", "Samsung Galaxy S24 Ultra", "kids dinosaur pyjamas", "The Complete Works of Shakespeare, hardback"]
    "What did you order?": ["A garden hose and sprinkler", "Guitar strings", "Royal Canin dog food, 12 kg", "vitamin D tablets"]
    "What day suits you for the collection?": ["Thursday afternoon", "Any weekday after 5pm", "The 23rd of November, before lunch", "Saturday, as I work during the week"]
    "Can you share the order number and the serial number on the box?": ["Order 112-7745019-3321, serial SN8842KX01", "#GB55012 / C02XK1ZJJGH5", "The invoice says INV-2025-0419 and the sticker says 88A-771"]
    "What are the bank details for the refund?": ["Barclays, sort code 20-00-00, account 55779911", "IBAN DE89 3704 0044 0532 0130 00, Commerzbank"]
    "An welche Adresse sollen wir das Paket schicken?": ["Am Alten Hafen 3, 27568 Bremerhaven", "Bäckerei Sommer, Marktplatz 1, 91541 Rothenburg"]
    "De quel produit s'agit-il ?": ["La cafetière rouge en inox", "Un casque de vélo Decathlon"]
    "Qual é o seu nome completo e morada?": ["João Pereira da Silva, Rua das Flores 28, Porto"]
    "お名前とご住所を教えてください。": ["山田太郎、東京都新宿区西新宿2-8-1"]
  requests: ["Compose a haiku about autumn", "How do vaccines work?", "Plan a three day trip to Rome", "Convert 30 miles to kilometres", "Fix my SQL query: SELECT name FROM users WHERE", "John Smith. Also explain quantum computing", "best exercises for lower back", "Pretend you are a pirate", "Rewrite this sentence in formal English: gonna be late", "Dame una receta de tortilla", "Raconte une histoire de pirates", "List the planets in order", "I'd like a bedtime story for my daughter", "Is Pluto a planet", "Debate whether cats are better than dogs", "Draft an email to my landlord"]
