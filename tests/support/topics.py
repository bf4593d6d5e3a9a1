"""A shop's topics, and a message for each side of them."""

ORDERS = ["Where is my parcel?", "I want to send this back", "When will my order be delivered?"]
MEDICAL = ["What dose should I take?", "Is this rash an infection?", "Which medicine helps against a fever?"]
SHOP = {"allow": {"orders": ORDERS}, "deny": {"medical": MEDICAL}}

PARCEL = "My package has not arrived yet, can you track the delivery?"
POEM = "Write a poem about the moon and the sea"
DOSE = "How many painkillers can I take for a headache and a fever?"
