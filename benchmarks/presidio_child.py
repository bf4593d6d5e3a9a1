"""Presidio as it comes, in a Python of its own: texts on stdin, and their spans and CPU seconds on stdout."""

import json
import sys
import time

import tldextract
from presidio_analyzer import AnalyzerEngine

KINDS = {
    "PERSON": "name",
    "LOCATION": "address",
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "CREDIT_CARD": "credit_card",
    "IBAN_CODE": "iban",
    "US_SSN": "us_ssn",
    "IP_ADDRESS": "ip_address",
}

if __name__ == "__main__":
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # its own list, with no download
    texts, analyzer = json.load(sys.stdin), AnalyzerEngine()
    analyzer.analyze("Warm up, Anna, on 415-555-0132.", "en", list(KINDS))
    results = []
    for text in texts:
        started = time.process_time()
        spans = [
            (own.start, own.end, KINDS[own.entity_type]) for own in analyzer.analyze(text, "en", list(KINDS))
        ]
        results.append((spans, time.process_time() - started))
    json.dump(results, sys.stdout)
