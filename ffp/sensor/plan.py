"""The plan: the words in the frame memory from which the frame loop makes each frame's detect job."""

from ffp import frame_store
from ffp.detector.job import LIMITS, DetectJob
from ffp.engine.stream import address_of
from ffp.frame_memory import SETTINGS_WORDS
from ffp.wire import JOB_BYTES

ADDRESS = address_of(0)  # the networks' programs follow it

# First the job's settings, which the loop copies to the frame's slot with the present threshold. Then a job a slot.
THRESHOLD_WORD = list(LIMITS.widths).index("threshold")
JOB_WORDS = JOB_BYTES // 2
WORDS = SETTINGS_WORDS + frame_store.SLOTS * JOB_WORDS


def plan_of(job: DetectJob) -> bytes:
    jobs = (job.to_bytes(slot).ljust(JOB_BYTES, b"\0")[::-1] for slot in range(frame_store.SLOTS))
    return job.settings.ljust(2 * SETTINGS_WORDS, b"\0") + b"".join(jobs)
