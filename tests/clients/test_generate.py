from clients.generate import current_sources


def test_the_clients_constants_are_those_of_the_register_map():
    for path, source in current_sources().items():
        assert path.read_text(encoding="utf-8") == source, f"{path.name} is stale: run python -m clients.generate"
