"""Channels: customers write by e-mail, WhatsApp or SMS, and are answered there.

`receiving.py` is the one way in, and `sending.py` the one way out. `twilio.py` and `mail/` are adapters.
"""
