"""Certificates for servers and clients on loopback."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def certify(folder, name, issuer=None, key_password=None):
    """Writes NAME.crt and NAME.key. Without an issuer it is an authority. All are for 127.0.0.1 alone."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    signer, signing_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    certificate = (
        x509.CertificateBuilder(signer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(signing_key, hashes.SHA256())
    )
    lock = (
        serialization.BestAvailableEncryption(key_password) if key_password else serialization.NoEncryption()
    )
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(PEM))
    (folder / f"{name}.key").write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))
    (folder / f"{name}.key").chmod(0o600)
    return certificate, key


def revoke(path, certificate, issuer):
    day_ago = datetime.now(UTC) - timedelta(days=1)
    revoked = x509.RevokedCertificateBuilder(certificate.serial_number, day_ago).build()
    listing = x509.CertificateRevocationListBuilder(issuer[0].subject, day_ago, day_ago + timedelta(days=2))
    path.write_bytes(
        listing.add_revoked_certificate(revoked).sign(issuer[1], hashes.SHA256()).public_bytes(PEM)
    )
