"""The extension, as a feature."""

from backtrail.capture.extension.late_captures import LateCaptures
from backtrail.capture.extension.service import Extension
from backtrail.ui.feature import Feature

FEATURE = Feature(services=[LateCaptures, Extension], routes=["routes"])
