"""The extension, as a feature."""

from backtrail.capture.extension.embargo import Embargo
from backtrail.capture.extension.service import Extension
from backtrail.ui.feature import Feature

FEATURE = Feature(services=[Embargo, Extension], routes=["routes"])
