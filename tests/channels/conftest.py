import pytest


@pytest.fixture
def api(with_channels):
    return with_channels()


@pytest.fixture(params=["whatsapp", "sms", "email"])
def medium(request):
    return request.param
