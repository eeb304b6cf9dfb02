"""Notifications. They are left in the store, and sent by a process that no verdict waits for."""

import logging
import re
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import locked, replace_file
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import ACCEPTED
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Answered, Ledger
from acceptance_pipeline.store.notices import Notice, NoticeKind
from acceptance_pipeline.store.outbox import Outbox
from acceptance_pipeline.store.settings import STALLED, Recipient

_KEPT_FOR_S = 24 * 3600
_MOST_REASON_CHARACTERS = 1000
# What would make a chat ring everyone, or show a link under a producer's own words.
_CHAT_MARKUP = re.compile(r"(@(?=everyone|here|channel|all|room)|<(?=[!@#]|https?:)|\](?=\())")


class _Message(Stored):
    """A verdict's message has its ledger's `lane` and `name`, and the entry as `answer`."""

    occasion: str
    text: str
    lane: str | None = None
    name: str | None = None
    answer: Answered | None = None


def announce_verdict(home: Home, ledger: Ledger, answer: Answered) -> None:
    """Call this just before appending the answer, under the ledger's lock, so that none is missed.

    If the answer then never reaches the ledger, the message is dropped.
    """
    message = _Message(
        occasion=answer.outcome,
        text=answer.reason,
        lane=ledger.lane,
        name=ledger.name,
        answer=answer,
    )
    _leave(home, message)


def announce_stall(home: Home, text: str) -> None:
    _leave(home, _Message(occasion=STALLED, text=text))


def send_messages(home: Home) -> list[Notice]:
    """Send each recipient's messages in order, up to the first that fails. Says what is left."""
    folder = _spool(home)
    if not folder.exists():
        return []
    recipients = {_folder_of(home, each): each for each in home.settings.notify}
    notices = []
    with locked(folder / ".lock"):
        for name in visible_names(folder):
            if folder / name not in recipients:
                shutil.rmtree(folder / name, ignore_errors=True)
        for pigeonhole, recipient in recipients.items():
            if problem := _send_all(home, pigeonhole, recipient):
                # By its place, since any part of an address may be a secret.
                place = home.settings.notify.index(recipient) + 1
                left = counted(len(visible_names(pigeonhole)), "message")
                text = f"Address {place} of the setting notify {problem}. Not yet sent: {left}."
                notices.append(Notice(kind=NoticeKind.UNSENT, text=text))
    home.notices.post("messenger", notices)
    return notices


def _leave(home: Home, message: _Message) -> None:
    name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
    for recipient in home.settings.notify:
        if recipient.wants(message.occasion, message.lane):
            with suppress(OSError):
                replace_file(_folder_of(home, recipient) / name, message.model_dump_json().encode())


def _spool(home: Home) -> Path:
    return home.store.state / "messages"


def _folder_of(home: Home, recipient: Recipient) -> Path:
    return _spool(home) / digest_of_data(recipient.url.get_secret_value())[:16]


def _send_all(home: Home, pigeonhole: Path, recipient: Recipient) -> str | None:
    paths = []
    for path in (pigeonhole / name for name in visible_names(pigeonhole)):
        if time.time() - path.stat().st_mtime > _KEPT_FOR_S:
            path.unlink()
        else:
            paths.append(path)
    if not paths:
        return None
    import apprise

    # Their messages quote addresses, and so tokens and passwords.
    for library in ("apprise", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    sender = apprise.Apprise()
    if not sender.add(recipient.url.get_secret_value()):
        return "is not one that Apprise knows; a webhook begins with json:// or jsons://"
    for path in paths:
        if worded := _worded(home, path):
            title, body, kind = worded
            if not sender.notify(_harmless(body), _harmless(title), kind, body_format="text"):
                return "did not take a message"
        path.unlink()
    return None


def _worded(home: Home, path: Path) -> tuple[str, str, str] | None:
    """A title, a body and Apprise's type. None if there is nothing true to say."""
    try:
        message = _Message.model_validate_json(path.read_bytes())
        answer = message.answer
        if answer is None:
            return (
                f"{STALLED}: {home.folder.name}",
                f"{message.text}\n{home.report_url()}",
                "failure",
            )
        ledger = Ledger(home.store, message.lane or "", message.name or "")
        with ledger.locked():
            if answer not in ledger.entries(Answered):
                return None
    except (ValidationError, AcceptanceError):
        return None
    is_current = answer == ledger.current_answer() and not Outbox(home, ledger).is_held()
    lines = (
        f"Revision {answer.revision}: {message.text:.{_MOST_REASON_CHARACTERS}}",
        home.report_url(answer.report_route),
    )
    if not is_current:  # A reader who sees only titles must not take it for today's verdict.
        return f"Superseded {answer.outcome}: {ledger}", "\n".join(lines), "info"
    kind = "success" if answer.outcome in ACCEPTED else "failure"
    return f"{answer.outcome}: {ledger}", "\n".join(lines), kind


def _harmless(text: str) -> str:
    return _CHAT_MARKUP.sub("\\1\N{ZERO WIDTH SPACE}", text)
