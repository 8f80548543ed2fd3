import pytest


@pytest.fixture
def saved(tmp_path):
    """Puts text or bytes in a new file."""

    def save(text):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save
