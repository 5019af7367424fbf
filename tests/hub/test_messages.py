"""The sealed batches, and the keys behind them."""

import math
import struct
from contextlib import suppress

import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from hypothesis import given
from hypothesis import strategies as st

from sniffd.capture.frames.records import Signature
from sniffd.counting.window.bursts import Burst
from sniffd.counting.window.tokens import KEY_LIFETIME_SECONDS, KEY_OVERLAP_SECONDS
from sniffd.hub.keys import RoomTokenizer
from sniffd.hub.messages import (
    MAX_BATCH_BURSTS,
    MAX_MESSAGE_BYTES,
    Batch,
    MessageError,
    Refusal,
    open_message,
    pack_batch,
    parse_batch,
    seal_message,
)
from sniffd.hub.sender import MAX_WAITING_BURSTS, BurstSender

SECRET, TOPIC = b"s" * 32, "sniffd/bursts/lab/door"
BURST = Burst(98.0, 98.5, 3, 2**64 - 1, 7, True, 9, 4095, -61.5, 0.25, Signature(*range(12)))
BATCH = Batch(11, 1, 1.8e9, 100.0, True, False, [BURST])
MIDNIGHT = 20_000 * KEY_LIFETIME_SECONDS
ADDRESS = bytes(range(6))


def sealed(batch):
    return seal_message(pack_batch(batch), TOPIC, SECRET)


def refusal(message, topic=TOPIC, secret=SECRET):
    with pytest.raises(MessageError) as caught:
        open_message(message, topic, secret)
    return caught.value.reason


def test_a_message_is_laid_out_as_documented():
    message = sealed(BATCH)
    key = HKDF(SHA256(), length=32, salt=None, info=TOPIC.encode()).derive(SECRET)
    plain = ChaCha20Poly1305(key).decrypt(message[5:17], message[17:], message[:17])
    assert message[:5] == b"SNFD\x03"
    assert struct.unpack(">QQdd??", plain[:34]) == (11, 1, 1.8e9, 100.0, True, False)
    assert struct.unpack(">ddIQQ?QHff12I", plain[34:]) == (*BURST[:-1], *range(12))
    assert open_message(message, TOPIC, SECRET) == BATCH


def test_a_missing_signal_stays_missing():
    message = sealed(BATCH._replace(bursts=[BURST._replace(rssi_dbm=math.nan)]))
    assert math.isnan(open_message(message, TOPIC, SECRET).bursts[0].rssi_dbm)


def test_equal_batches_look_different():
    assert sealed(BATCH)[17:33] != sealed(BATCH)[17:33]


def test_a_message_opens_only_with_its_secret_room_and_sensor():
    message = sealed(BATCH)
    assert refusal(message, secret=b"t" * 32) == Refusal.WRONG_SECRET
    assert refusal(message, "sniffd/bursts/hall/door") == Refusal.WRONG_SECRET
    assert refusal(message, "sniffd/bursts/lab/window") == Refusal.WRONG_SECRET


def test_no_byte_can_be_changed_or_cut_off():
    message = sealed(BATCH)
    reasons = [
        refusal(message[:at] + bytes([byte ^ 1]) + message[at + 1 :]) for at, byte in enumerate(message)
    ]
    assert reasons[:6] == [*[Refusal.MALFORMED] * 4, Refusal.UNKNOWN_VERSION, Refusal.WRONG_SECRET]
    assert {refusal(message[:at]) for at in range(len(message))} == {Refusal.MALFORMED, Refusal.WRONG_SECRET}
    assert refusal(message.ljust(MAX_MESSAGE_BYTES + 1)) == Refusal.OVERSIZED


@pytest.mark.parametrize(
    "nonsense",
    [
        {"start": math.nan},
        {"start": 99.0},
        {"shortest_ifat": -1.0},
        {"start": 0.0},
        {"end": 101.0},
        {"frames": 0},
        {"sequence": 4096},
        {"rssi_dbm": math.inf},
    ],
)
def test_an_authentic_batch_with_an_impossible_burst_is_malformed(nonsense):
    batch = BATCH._replace(bursts=[BURST._replace(**nonsense)])
    assert refusal(sealed(batch)) == Refusal.MALFORMED


@pytest.mark.parametrize("clock", ["unix_time", "monotonic_time"])
@pytest.mark.parametrize("reading", [math.nan, math.inf, -1e300])
def test_an_authentic_batch_with_an_impossible_clock_is_malformed(clock, reading):
    batch = BATCH._replace(bursts=[], **{clock: reading})
    assert refusal(sealed(batch)) == Refusal.MALFORMED


@given(st.integers(0, 137), st.binary(max_size=8), st.sampled_from([0, 0, 1, 103]))
def test_a_damaged_batch_is_refused_or_holds_only_possible_bursts(at, damage, added_bytes):
    plain = pack_batch(BATCH)
    damaged = plain[:at] + damage + plain[at + len(damage) :] + plain[-103:][:added_bytes]
    with suppress(MessageError):
        batch = parse_batch(damaged)
        assert len(batch.bursts) == (len(damaged) - 34) / 103
        assert all(0 <= batch.monotonic_time - burst.start <= 60 and burst.frames for burst in batch.bursts)


@given(st.binary(max_size=300))
def test_any_bytes_raise_the_one_error(message):
    assert refusal(b"SNFD\x03" + message) in (Refusal.MALFORMED, Refusal.WRONG_SECRET)


def test_a_flood_is_split_into_messages_within_the_limit_and_the_excess_is_counted():
    messages = []
    sender = BurstSender(lambda _, message: messages.append(message) or True, TOPIC, SECRET)
    sender.queue([BURST] * (MAX_WAITING_BURSTS + 5))
    sender.send(True, 100.0, 1.8e9)
    batches = [open_message(message, TOPIC, SECRET) for message in messages]
    assert len(batches[0].bursts) == MAX_BATCH_BURSTS
    assert sum(len(batch.bursts) for batch in batches) == MAX_WAITING_BURSTS
    assert [batch.sequence for batch in batches] == list(range(1, len(batches) + 1))
    assert [metric.samples[0].value for metric in sender.collect()] == [MAX_WAITING_BURSTS + 5, 5]


def tokens(unix_time, room="lab", secret=SECRET):
    tokenizer = RoomTokenizer(secret, room, lambda: unix_time)
    return tokenizer.token(ADDRESS), tokenizer.former_token(ADDRESS)


def test_tokens_agree_within_one_room_and_day_only():
    noon = MIDNIGHT + KEY_LIFETIME_SECONDS // 2
    assert tokens(noon) == tokens(noon + 3600)
    others = [tokens(noon, "hall"), tokens(noon, secret=b"t" * 32), tokens(noon + KEY_LIFETIME_SECONDS)]
    assert len({tokens(noon), *others}) == 4


def test_a_running_and_a_restarted_sensor_have_the_same_tokens_through_midnight():
    unix_time = MIDNIGHT - 1
    running = RoomTokenizer(SECRET, "lab", lambda: unix_time)
    yesterday = running.token(ADDRESS)
    for after_midnight, former in ((0, yesterday), (60, yesterday), (KEY_OVERLAP_SECONDS, 0)):
        unix_time = MIDNIGHT + after_midnight
        running.advance(after_midnight)
        assert (running.token(ADDRESS), running.former_token(ADDRESS)) == tokens(unix_time)
        assert running.former_token(ADDRESS) == former
