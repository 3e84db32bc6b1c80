"""Model.transcribe with whisper-tiny, on real speech and on noises."""

import os
import signal
import threading

import numpy as np
import pytest
import recordings
from recordings import RATE, clip, errors, hiss, hum, path_of, silence, whisper_tiny, words_of

import attn

soundfile = pytest.importorskip("soundfile")

SHORT = 2  # "in being comparatively modern."


@pytest.fixture(scope="module")
def model():
    return attn.Model.load(whisper_tiny(), precision="int8")


def check_times(heard, samples):
    times = []
    for segment in heard.segments:
        inner = [time for word in segment.words for time in (word.start, word.end)]
        times += [segment.start, *inner, segment.end]
    assert times == sorted(times)
    assert 0 <= times[0] < times[-1] <= len(samples) / RATE


@pytest.mark.parametrize(
    "samples",
    [
        silence(0),
        silence(1 / RATE),
        silence(70),
        hiss(0.5, 0.1),
        hiss(40, 0.2),
        hiss(40, 0.05, slope=1),
        hum(40, 0.2) + hiss(40, 0.001),
        np.concatenate([silence(5), hum(9, 0.1, 60), silence(5)]),
        np.concatenate([silence(1), hiss(1, 0.05), silence(1)]),  # Only the model can tell.
    ],
)
def test_noise_has_no_text(model, samples):
    assert model.transcribe(samples) == attn.Transcript("", None, [])


@pytest.mark.parametrize("language", [None, "en"])
@pytest.mark.parametrize(("seconds", "beat", "overtones"), [(20, 0.4, 0), (12, 0.25, 5)])
def test_music_has_no_text_and_hides_no_speech(model, language, seconds, beat, overtones):
    music, (samples, said) = recordings.tune(seconds, beat, overtones), clip(SHORT)
    assert model.transcribe(music, language=language).text == ""
    assert words_of(model.transcribe(np.r_[music, samples], language=language).text) == said


@pytest.mark.parametrize(("beat", "overtones"), [(0.25, 5), (0.5, 2), (0.2, 1)])
@pytest.mark.parametrize("number", [SHORT, 13])
def test_a_sentence_over_music_comes_once_and_alone(model, number, beat, overtones):
    music, (samples, said) = recordings.tune(24, beat, overtones), clip(number)
    music *= 0.2 * samples.std() / music.std()
    music[RATE : RATE + len(samples)] += samples
    assert errors(said, words_of(model.transcribe(music).text)) <= 1


def test_words_stay_in_their_clips_across_pauses(model):
    parts, clips = [silence(31)], []
    for number, pause in [(2, 1.2), (8, 37), (13, 4)]:
        samples, words = clip(number)
        start = sum(map(len, parts)) / RATE
        clips.append((start - 0.2, start + len(samples) / RATE + 0.2, words))
        parts += [samples, silence(pause)]
    samples = np.concatenate(parts)
    samples += hiss(len(samples) / RATE, 0.002) + hum(len(samples) / RATE, 0.01)
    heard = model.transcribe(samples, words=True)
    check_times(heard, samples)
    words = [word for segment in heard.segments for word in segment.words]
    assert " ".join(word.text for word in words) == heard.text
    inside = [[word.text for word in words if a <= word.start <= b] for a, b, _ in clips]
    assert sum(map(len, inside)) == len(words)
    for texts, (_, _, said) in zip(inside, clips, strict=True):
        assert errors(said, words_of(" ".join(texts))) <= 1


def test_nothing_is_lost_or_doubled_at_a_windows_edge(model):
    clips = [clip(number) for number in range(1, 7)]
    samples = np.concatenate([samples for samples, _ in clips])
    assert len(samples) > 40 * RATE
    heard = model.transcribe(samples, language="en", beam=2)
    check_times(heard, samples)
    said = [word for _, words in clips for word in words]
    assert errors(said, words_of(heard.text)) < 0.1 * len(said)
    assert abs(len(said) - len(words_of(heard.text))) <= 3


def test_what_is_said_three_times_is_written_three_times(model):
    samples = np.tile(np.concatenate([clip(SHORT)[0], silence(1)]), 3)
    assert model.transcribe(samples, language="en", beam=1).text.count("modern") == 3


def test_fallback_gives_the_same_text_each_time(model):
    backwards = clip(SHORT)[0][::-1]
    first, second = (model.transcribe(backwards, language="en", beam=2) for _ in range(2))
    assert first == second


def test_japanese_is_found_and_its_words_are_whole_characters(model):
    heard = model.transcribe(path_of("fleurs-ja/fleurs-ja-1837.wav"), words=True, beam=1)
    words = [word.text for segment in heard.segments for word in segment.words]
    assert heard.language == "ja"
    assert "内部関係者" in heard.text
    assert len(words) > 20
    assert "".join(words) == heard.text.replace(" ", "")
    assert "\ufffd" not in heard.text


def test_each_part_is_written_in_its_own_language(model):
    japanese, _ = soundfile.read(path_of("fleurs-ja/fleurs-ja-1837.wav"), dtype="float32")
    english, said = clip(1)
    heard = model.transcribe(np.concatenate([japanese, silence(3), english]), beam=1)
    turn = len(japanese) / RATE
    first = "".join(each.text for each in heard.segments if each.start < turn)
    second = " ".join(each.text for each in heard.segments if each.start >= turn)
    assert first == model.transcribe(japanese, beam=1).text
    assert errors(said, words_of(second)) <= 3


def test_translating(model):
    heard = model.transcribe(path_of("fleurs-de/fleurs-de-001.ogg"), translate=True, beam=1)
    assert heard.language == "de"
    assert "water" in words_of(heard.text)


def test_a_prompt_guides_the_spelling(model):
    prompt = "THE ART OF PRINTING. <|endoftext|> ALL OF THIS IS WRITTEN IN CAPITALS, AND IT IS "
    heard = model.transcribe(clip(SHORT)[0], language="en", prompt=prompt, beam=1)
    assert heard.text.startswith("IN BEING")


def test_integers_channels_and_rates_are_converted(model):
    samples, said = clip(SHORT, 44100)
    stereo = (np.stack([0 * samples, samples]) * 32767).astype(np.int16)
    for array in stereo, stereo.T:
        heard = model.transcribe(array, rate=44100, language="en", beam=1)
        assert words_of(heard.text) == said


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        (np.zeros(9, np.int32), {}, TypeError, "not int32"),
        (np.zeros((20, 900)), {}, ValueError, "channels"),
        (np.full(9, 20000.0), {}, ValueError, "divide"),
        (np.r_[silence(2), np.nan], {}, ValueError, r"2\.000 s is -?nan.*finite"),
        (silence(1), {"language": "english"}, ValueError, "'english' is not one of.* en "),
        (silence(1), {"beam": 0}, ValueError, "beam"),
        ("no such file.wav", {}, FileNotFoundError, "no such file"),
        (__file__, {}, attn.BadFileError, "ffmpeg -i"),
    ],
)
def test_bad_input_is_named(model, samples, options, error, message):
    with pytest.raises(error, match=message):
        model.transcribe(samples, **options)


@pytest.mark.parametrize("ending", ["wav", "aiff", "flac", "ogg", "mp3"])
def test_a_cut_file_is_refused(model, tmp_path, ending):
    path = tmp_path / f"hiss.{ending}"
    soundfile.write(path, hiss(8, 0.1), 22050)
    assert model.transcribe(path).text == ""
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(attn.BadFileError, match="cut or damaged"):
        model.transcribe(path)


def test_an_mp3_is_read_past_the_length_that_it_gives(model, tmp_path):
    samples, said = clip(SHORT)
    for name, contents in recordings.mp3s_that_understate(samples).items():
        (path := tmp_path / f"{name}.mp3").write_bytes(contents)
        assert words_of(model.transcribe(path).text) == said, name


def test_an_end_that_cannot_be_read_is_refused(model, tmp_path):
    for name, contents in recordings.with_an_unreadable_end().items():
        (tmp_path / name).write_bytes(contents)
        with pytest.raises(attn.BadFileError, match=r"4\.0 s: libsndfile reads no further"):
            model.transcribe(tmp_path / name)


def test_a_timeout_and_ctrl_c_end_the_call(model, request):
    # A shell's background job starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    hour = np.tile(clip(1)[0].astype(np.float16), 360)
    with pytest.raises(attn.CancelledError):
        model.transcribe(hour, timeout=0.1)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.transcribe(hour)
    assert model.transcribe(silence(1)).text == ""
