"""The declarations of this package's checks."""

from acceptance_pipeline.contract.declaration import Aspect, Check, Pack, Stage
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.film import parameters as takes

_PICTURE = (Aspect.PICTURE,)
_SOUND = (Aspect.SOUND,)


def _check(
    name: str,
    run: str,
    parameters: type[Parameters],
    *,
    proves: str,
    does_not_prove: str,
    reads: tuple[Aspect, ...] = (),
    report_only: bool = False,
    gates_with: str | None = None,
    needs: str | None = None,
) -> Check:
    return Check(
        name=name,
        stage=Stage.FILM,
        parameters=parameters,
        proves=proves,
        does_not_prove=does_not_prove,
        run=f"acceptance_pipeline.film.{run}",
        reads_scene=False,
        reads=reads,
        report_only=report_only,
        gates_with=gates_with,
        needs=needs and f"acceptance_pipeline.film.{needs}",
    )


_PICTURE_CHECKS = (
    _check(
        "format",
        "picture.format:check_format",
        takes.FormatParameters,
        proves="Every video frame decodes, and the size, rate and length are those asked for.",
        does_not_prove="It does not show that the frames have the right content, colour or "
        "quality, or that the sound is right.",
        reads=_PICTURE,
    ),
    _check(
        "defects",
        "picture.defects:check_defects",
        takes.DefectsParameters,
        needs="picture.defects:needs",
        proves="No frame is missing or stray, and blanks, freezes and repeats are within limits.",
        does_not_prove="It does not show that the frames are the right ones, or find a fault in a "
        "small part of the picture, or a stray first or last frame.",
        reads=_PICTURE,
    ),
    _check(
        "flashes",
        "picture.flashes:check_flashes",
        takes.FlashesParameters,
        needs="picture.flashes:needs",
        proves="No second holds too many flashes over a quarter of the frame, by the luminance and "
        "red thresholds of WCAG 2.3.1.",
        does_not_prove="It certifies nothing, and does not show that the film is safe to watch: "
        "smaller flashes, striped patterns and HDR displays are not assessed.",
        reads=_PICTURE,
    ),
    _check(
        "colours",
        "picture.colours:check_colours",
        takes.ColoursParameters,
        needs="picture.colours:needs",
        proves="Decoded by the film's own tags, each box has the mean colour that is asked for.",
        does_not_prove="It does not show that colours elsewhere are right, or that the film's "
        "primaries and transfer curve suit a display.",
        reads=_PICTURE,
    ),
    _check(
        "determinism",
        "picture.determinism:check_determinism",
        takes.DeterminismParameters,
        needs="picture.determinism:needs",
        proves="Two supplied renders that resemble the film decode to identical frames.",
        does_not_prove="It does not show that they were rendered separately: a copy passes too. "
        "Nothing was run.",
        reads=_PICTURE,
    ),
    _check(
        "loop_seam",
        "picture.loop_seam:check_loop_seam",
        takes.LoopSeamParameters,
        needs="picture.loop_seam:needs",
        proves="From its last frame to its first, the film changes no more than it usually does.",
        does_not_prove="It does not show that speed, colour, small details or the sound carry "
        "across the seam.",
        reads=_PICTURE,
    ),
    _check(
        "cue_sync",
        "picture.cue_sync:check_cue_sync",
        takes.CueSyncParameters,
        needs="picture.cue_sync:needs",
        proves="At each cue, the picture starts to change on time within the cue's box.",
        does_not_prove="It does not show that the change is the intended one, or that the sound is "
        "on time.",
        reads=_PICTURE,
    ),
    _check(
        "states",
        "picture.states:check_states",
        takes.StatesParameters,
        needs="picture.states:needs",
        proves="In a supplied still that matches the film, each state has its size and radius.",
        does_not_prove="It does not show that the container's colour, position or content is "
        "right, or the moves between states.",
        reads=_PICTURE,
    ),
    _check(
        "text_visible",
        "picture.text_visible:check_text_visible",
        takes.TextVisibleParameters,
        needs="picture.text_visible:needs",
        proves="In supplied stills, turning off masks and clipping reveals nothing more.",
        does_not_prove="It does not show that masks were really off in those stills, or that the "
        "text is legible.",
        reads=_PICTURE,
    ),
    _check(
        "text_size",
        "picture.text_size:check_text_size",
        takes.TextSizeParameters,
        proves="Each text that the producer's audit lists is declared large enough, once settled.",
        does_not_prove="It does not show that the audit is true or complete: no text was measured "
        "in the film.",
    ),
    _check(
        "contact_sheet",
        "picture.contact_sheet:report_contact_sheet",
        takes.TimelineParameters,
        needs="picture.contact_sheet:needs",
        proves="The sheet shows the film's own frames, at the times given.",
        does_not_prove="It shows nothing of the frames between them.",
        reads=_PICTURE,
        report_only=True,
    ),
    _check(
        "holds",
        "picture.holds:report_holds",
        takes.FilmParameters,
        proves="Where the picture is black for 0.1 s or more, or frozen for 0.5 s or more.",
        does_not_prove="It does not show that a hold is a fault: films hold still on purpose.",
        reads=_PICTURE,
        report_only=True,
    ),
)

_SOUND_CHECKS = (
    _check(
        "loudness",
        "sound.levels:check_loudness",
        takes.LoudnessParameters,
        proves="The delivered sound's integrated loudness and true peak are within their limits.",
        does_not_prove="It does not show that the mix is balanced, or stays within them when "
        "encoded again.",
        reads=_SOUND,
    ),
    _check(
        "clipping",
        "sound.levels:check_clipping",
        takes.SoundParameters,
        proves="No decoded sample is at or beyond full scale.",
        does_not_prove="It does not show that the sound was not clipped earlier and then turned "
        "down.",
        reads=_SOUND,
    ),
    _check(
        "channels",
        "sound.channels:check_channels",
        takes.ChannelsParameters,
        needs="sound.channels:needs",
        proves="No channel is dead, left and right do not cancel, and no silence is too long.",
        does_not_prove="It does not show that each channel holds the right sound or sounds to the "
        "end, or that left and right are not swapped.",
        reads=_SOUND,
    ),
    _check(
        "cue_sound",
        "sound.cue_sound:check_cue_sound",
        takes.CueSoundParameters,
        needs="sound.cue_sound:needs",
        proves="At each cue that names a sound, the delivered mix has an attack on time.",
        does_not_prove="It does not show that the attack is the named sound: a drum at that moment "
        "passes too.",
        reads=_SOUND,
    ),
    _check(
        "onsets",
        "sound.cue_sound:report_onsets",
        takes.TimelineParameters,
        needs="sound.cue_sound:needs",
        proves="How far the mix's attacks lie from a grid of quarter beats.",
        does_not_prove="It does not show that an attack off the grid is a fault.",
        reads=_SOUND,
        report_only=True,
    ),
    _check(
        "small_speaker",
        "sound.levels:check_small_speaker",
        takes.SmallSpeakerParameters,
        gates_with="max_loss_lu",
        proves="How much loudness the mix loses without its sound below 150 Hz.",
        does_not_prove="It does not show how the mix sounds on any real speaker.",
        reads=_SOUND,
        report_only=True,
    ),
    _check(
        "sfx_placement",
        "sound.cue_sound:report_sfx_placement",
        takes.TimelineParameters,
        proves="How far the score's own list, beats.json, puts each effect from its cue.",
        does_not_prove="It does not show where the effects are in the delivered mix: nothing was "
        "listened to.",
        report_only=True,
    ),
)

_TRACK_CHECKS = (
    _check(
        "spring",
        "tracks.spring_track:check_spring",
        takes.SpringParameters,
        proves="Each supplied sample lies on the exact motion of the owner's spring.",
        does_not_prove="It does not show that the film was rendered from these samples.",
    ),
    _check(
        "loop_state",
        "tracks.loop_state:check_loop_state",
        takes.LoopStateParameters,
        proves="Each declared track ends the loop with the value and velocity that it began with.",
        does_not_prove="It does not show that the film was rendered from these tracks, or that it "
        "has no others.",
    ),
)

_SOURCE_CHECKS = (
    _check(
        "determinism",
        "source_scan:check_source",
        takes.SourceParameters,
        proves="Exemptions aside, no line of the supplied source names a clock, timer or chance.",
        does_not_prove="It does not show that this source made the film, or that nothing reaches "
        "them indirectly.",
    ),
)

PACKS: tuple[Pack, ...] = (
    Pack("film.picture", ("1.0.0",), _PICTURE_CHECKS),
    Pack("film.audio", ("1.0.0",), _SOUND_CHECKS),
    Pack("film.tracks", ("1.0.0",), _TRACK_CHECKS),
    Pack("film.source", ("1.0.0",), _SOURCE_CHECKS),
)
