"""The messages with which a sensor joins, and the ids of rooms."""

import pytest
from hypothesis import given, strategies

from sniffd.hub.join_messages import JoinAnswer, JoinRequest, open_request, seal_request
from sniffd.hub.messages import MessageError, unseal_message
from sniffd.hub.room_ids import room_id
from sniffd.settings.mqtt import NAME_PATTERN

KEY, OTHER_KEY = b"thirteen byte", b"another 13 b."
REQUEST = JoinRequest(sniffer="door", settings={"room.name": "Reading room"})
ANSWER = JoinAnswer(settings={"fusion.secret": "the secret of the site"})


def exchange():
    request, open_answer = seal_request(REQUEST, KEY)
    opened, seal_answer = open_request(request, KEY)
    assert opened == REQUEST
    return request, seal_answer(ANSWER), open_answer


def test_both_arrive_and_neither_is_readable_on_the_way():
    request, answer, open_answer = exchange()
    assert open_answer(answer) == ANSWER
    assert b"Reading" not in request
    assert b"secret" not in answer


def test_a_changed_message_or_another_key_is_refused():
    request, answer, open_answer = exchange()
    for message, read in ((request, lambda each: open_request(each, KEY)), (answer, open_answer)):
        for at in range(len(message)):
            for changed in (message[:at], message[:at] + bytes([message[at] ^ 0x80]) + message[at + 1 :]):
                with pytest.raises(ValueError):
                    read(changed)
    with pytest.raises(MessageError):
        open_request(request, OTHER_KEY)


def test_only_the_answer_to_this_request_opens():
    request, _, open_answer = exchange()
    for other in (request, exchange()[1]):
        with pytest.raises(MessageError):
            open_answer(other)


def test_the_code_alone_does_not_open_a_recorded_answer():
    request, answer, _ = exchange()
    assert b"door" in unseal_message(request[32:], f"sniffd/join/request/{request[:32].hex()}", KEY)
    with pytest.raises(MessageError):
        unseal_message(answer[32:], f"sniffd/join/answer/{answer[:32].hex()}", KEY)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Reading room", "reading-room"),
        ("Čítárna 2", "citarna-2"),
        ("Großer Saal (1. OG)", "grosser-saal-1-og"),
        ("Mała sala, læsesal, k\N{LATIN SMALL LETTER DOTLESS I}z", "mala-sala-laesesal-kiz"),
        ("../<b>#+", "b"),
    ],
)
def test_an_id_is_the_title_in_plain_letters(title, expected):
    assert room_id(title) == expected


def test_titles_in_other_scripts_and_long_ones_get_ids_of_their_own():
    titles = ["図書館", "閲覧室", "Зал 2", "Кафе 2", "📚", "🍵", "Hall " * 9 + "east", "Hall " * 9 + "west"]
    assert len({room_id(title) for title in titles}) == len(titles)
    assert room_id("図書館").startswith("room-")


def test_an_id_that_is_taken_gets_a_number():
    assert room_id("Café", {"cafe", "cafe-2"}) == "cafe-3"


@given(strategies.text(max_size=80))
def test_every_title_gives_a_valid_id(title):
    assert NAME_PATTERN.fullmatch(room_id(title, {room_id(title)}))
