"""The proxy, as a feature."""

from backtrail.capture.proxy.service import ProxyService
from backtrail.ui.feature import Feature

FEATURE = Feature(services=[ProxyService])
