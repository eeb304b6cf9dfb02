"""How often the picture checks are wrong about constructed films, through several encoders.

Each sound shot must pass `flashes` and `defects`, with no repeat and no freeze over 1 s allowed.
Each planted fault must fail. Cues and loops are tried both ways on a grainy still, whose keyframes
fall on the cue. The films are 3 s of 320×180 at 30 frames a second. Each goes through three
of the six encoders, which take turns.
"""

import itertools
import json
import subprocess

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from acceptance_pipeline import evaluate
from benchmarks.ratio import Ratio

WIDTH, HEIGHT, FPS, COUNT = 320, 180, 30, 90
X264 = "-c:v libx264 -preset veryfast -g 30 -sc_threshold 0 -pix_fmt yuv420p"
ENCODERS = {
    "h264.mp4": f"{X264} -crf 20",
    "h264-rough.mp4": f"{X264} -crf 32",
    "hevc.mp4": "-c:v libx265 -preset ultrafast -g 30 -x265-params log-level=0 -pix_fmt yuv420p",
    "vp9.webm": "-c:v libvpx-vp9 -cpu-used 5 -crf 33 -b:v 0 -g 30 -pix_fmt yuv420p",
    "mpeg2.mov": "-c:v mpeg2video -q:v 5 -g 15 -bf 2",
    "prores.mov": "-c:v prores -pix_fmt yuv422p10le",
}
ENCODERS_A_FILM = 3
DEFECTS = [("defects", {"max_frozen_s": 1, "max_repeats": 0}), ("flashes", {})]
STEPS = np.arange(COUNT)
CUE_FRAME, BOX = 30, (110, 70, 100, 40)


def measure(scratch):
    wrong, trials = {True: [], False: []}, {True: 0, False: 0}
    numbers, encoders = itertools.count(), itertools.cycle(ENCODERS.items())
    for name, frames, checks, is_sound in itertools.chain(shots(), faults(), cues(), loops()):
        for file, options in itertools.islice(encoders, ENCODERS_A_FILM):
            folder = scratch / str(next(numbers))
            result = judge(folder, frames, file, options, checks)
            assert result.verdict in ("ACCEPT_FOR_USE", "REJECT"), (name, file, result.verdict)
            trials[is_sound] += 1
            if (result.verdict == "ACCEPT_FOR_USE") != is_sound:
                wrong[is_sound].append(f"{name} in {file}")
    for is_sound, what in ((False, "faulty films accepted"), (True, "sound films rejected")):
        detail = "; ".join(wrong[is_sound])
        yield Ratio(f"{what}, of {trials[is_sound]}", len(wrong[is_sound]), 0, detail)


def judge(folder, frames, file, options, checks):
    delivery = folder / "delivery"
    delivery.mkdir(parents=True)
    raw = f"ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {FPS} -i -"
    pixels = np.clip(frames, 0, 255).round().astype(np.uint8).tobytes()
    command = [*raw.split(), "-threads", "1", *options.split(), delivery / file]
    subprocess.run(command, input=pixels, check=True)
    timeline = {"fps": FPS, "loop": True, "cues": [{"t": CUE_FRAME / FPS, "name": "title"}]}
    entries = [{"pack": "film.picture", "check": name, "parameters": one} for name, one in checks]
    (delivery / "timeline.json").write_text(json.dumps(timeline))
    (delivery / "cue-boxes.json").write_text(json.dumps({"title": BOX}))
    (folder / "contract.json").write_text(json.dumps({"checks": entries}))
    return evaluate(delivery, folder / "contract.json", out=folder / "evidence").result


def landscape(seed):
    """A wide picture with detail at every scale, as a photograph has."""
    random = np.random.default_rng(seed)
    picture = np.zeros((HEIGHT + 40, 4 * WIDTH, 3), np.float32)
    for blur_px in (1, 3, 9, 27):
        layer = random.normal(size=(*picture.shape[:2], 1)) + 0.3 * random.normal(
            size=picture.shape
        )
        layer = ndimage.gaussian_filter(layer, (blur_px, blur_px, 0))
        picture += 20 * layer / layer.std()
    return picture + random.uniform(90, 150, 3).astype(np.float32)


def filmed(picture, xs, ys=0):
    """Through a camera that is at these places, to a fraction of a pixel."""
    frames = []
    for x, y in np.broadcast(xs, ys):
        left, share = int(x), np.float32(x % 1)
        rows = picture[int(y) : int(y) + HEIGHT]
        frames.append(
            (1 - share) * rows[:, left:][:, :WIDTH] + share * rows[:, left + 1 :][:, :WIDTH]
        )
    return np.array(frames)


def lettering(lines, top=70):
    """Coverage, from 0 to 1."""
    image = Image.new("L", (WIDTH, max(HEIGHT, top + 40 * lines + HEIGHT * (lines > 1))))
    for line in range(lines):
        corner = (BOX[0], top + 40 * line)
        ImageDraw.Draw(image).text(corner, f"Title {line}", 255, ImageFont.load_default(30))
    return np.asarray(image, np.float32)[..., None].repeat(3, axis=2) / 255


def disc(ground, xs, ys=90):
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    inside = [(12 - np.hypot(columns - x, rows - y)).clip(0, 1) for x, y in np.broadcast(xs, ys)]
    return ground + np.array(inside, np.float32)[..., None] * (240 - ground)


def grain(sigma, count=COUNT):
    return np.random.default_rng(9).normal(0, sigma, (count, HEIGHT, WIDTH, 1)).astype(np.float32)


def each(values):
    return np.asarray(values, np.float32)[:, None, None, None]


def shots():
    first, second = filmed(landscape(1), 2 * STEPS), filmed(landscape(2), 300 - 3 * STEPS)
    plain = np.full(3, 30, np.float32)
    shake = ndimage.gaussian_filter1d(np.random.default_rng(4).uniform(0, 30, (2, COUNT)), 2)
    eased = 40 + 120 * (1 - np.cos(STEPS * np.pi / 22.5))
    bounce = 160 - 130 * np.abs(np.sin(STEPS * np.pi / 20))
    title_s = np.clip(np.minimum(STEPS - 5, 60 - STEPS) / 15, 0, 1)
    films = {
        "slow pan": filmed(landscape(1), 0.3 * STEPS),
        "fast pan": filmed(landscape(1), 10 * STEPS),
        "shaking camera": filmed(landscape(3), 20 + STEPS + shake[0], shake[1]),
        "grain": filmed(landscape(1), STEPS) + grain(14),
        "night": first * 0.15 + grain(2),
        "quick cuts": np.where(each(STEPS // 8 % 2), first * 0.5, second),
        "dissolve": first + each(np.clip(STEPS / 20 - 1.5, 0, 1)) * (second - first),
        "fade through black": first * each(np.clip((np.abs(STEPS - 45) - 3) / 10, 0, 1)),
        "dip to white": 255 - (255 - first) * each(np.clip((np.abs(STEPS - 45) - 1) / 4, 0, 1)),
        "held title": np.where(each(STEPS < 64), 255 * lettering(1) * each(title_s), second),
        "credits": 255 * filmed(np.pad(lettering(9), ((0, 0), (0, 1), (0, 0))), 0, 2 * STEPS),
        "eased move": disc(plain, eased),
        "bounce": disc(first[0], 30 + 3 * STEPS, bounce),
    }
    for name, frames in films.items():
        yield name, frames, DEFECTS, True


def faults():
    grounds = {
        "pan": filmed(landscape(5), 2 * STEPS) + grain(5),
        "disc": disc(filmed(landscape(5), [0])[0], 30 + 3 * STEPS),
    }
    for ground, frames in grounds.items():
        films = {
            "black tail": frames * each(STEPS < 70),
            "stray frame": frames + 30 * each(STEPS == 44),
            "repeat": frames[np.where(STEPS == 41, 40, STEPS)],
            "repeat on a keyframe": frames[np.where(STEPS == 60, 59, STEPS)],
            "freeze": frames[np.where((STEPS > 20) & (STEPS < 65), 20, STEPS)],
            "flicker": frames * each(1 + 0.35 * np.sin(2 * np.pi * 4 * STEPS / FPS)),
        }
        for name, faulty in films.items():
            yield f"{name} in a {ground}", faulty, DEFECTS, False


def cues():
    still = filmed(landscape(6), [0]) * 0.6 + grain(12, 1)
    since = STEPS - CUE_FRAME
    for name, shown, is_sound in (
        ("title on cue", since >= 0, True),
        ("fade on cue", np.clip(since / 30, 0, 1), True),
        ("no title", 0 * since, False),
        ("late title", since >= 3, False),
        ("late fade", np.clip((since - 3) / 30, 0, 1), False),
        ("early fade", np.clip((since + 10) / 45, 0, 1), False),
    ):
        yield name, still + each(shown) * lettering(1) * (255 - still), [("cue_sync", {})], is_sound


def loops():
    still = filmed(landscape(6), [0])[0] * 0.6 + grain(8, 1)[0]
    swing = np.sin(2 * np.pi * STEPS / COUNT)
    for name, frames, is_sound in (
        ("loop of a disc", disc(still, 160 + 60 * swing), True),
        ("loop of a camera", filmed(landscape(6), 50 + 30 * swing), True),
        ("disc that jumps", disc(still, 160 + 60 * swing + STEPS / 6), False),
        ("camera that jumps", filmed(landscape(6), 50 + 30 * swing + STEPS / 10), False),
        ("light that jumps", disc(still, 160 + 60 * swing) + each(STEPS / 18), False),
    ):
        yield name, frames, [("loop_seam", {})], is_sound
