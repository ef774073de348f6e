"""The user's own rules, and the defaults that they removed, as kept in the settings."""

from backtrail.errors import UsageError
from backtrail.ingest.privacy.defaults import DEFAULT_RULES
from backtrail.ingest.privacy.patterns import Pattern
from backtrail.ingest.privacy.rules import Action, Rule, RuleSet
from backtrail.store.database import Database


class StoredRules:
    def __init__(self, settings: Database) -> None:
        self._settings = settings

    def for_storing(self) -> RuleSet:
        removed = set(self._settings.column("SELECT pattern FROM removed_defaults"))
        defaults = [rule for rule in DEFAULT_RULES if str(rule.pattern) not in removed]
        lifted = [rule for rule in DEFAULT_RULES if str(rule.pattern) in removed]
        return RuleSet(self._select("SELECT pattern, action FROM rules") + defaults, lifted)

    def for_indexing(self) -> RuleSet:
        """The rules for the index. They omit skips, so what was kept out before stays out."""
        own = self._select("SELECT pattern, action FROM rules WHERE action != 'skip'")
        return RuleSet(own + self._select("SELECT pattern, 'keep' FROM kept_before"))

    def add(self, pattern: Pattern, action: Action) -> Rule:
        """Add a rule, replacing any with the same pattern."""
        default = next((rule for rule in DEFAULT_RULES if rule.pattern == pattern), None)
        if pattern.sign and not (default and action is Action.SKIP):
            signs = ", ".join(str(rule.pattern) for rule in DEFAULT_RULES if rule.pattern.sign)
            raise UsageError(f"A sign can only be skipped or removed. The signs are {signs}.")
        rule = default if default and action is Action.SKIP else Rule(pattern, action)
        with self._settings.transaction():
            was_unindexed = Rule(pattern, Action.KEEP) in self.for_indexing()
            self._delete(pattern, "rules", "kept_before")
            if rule.is_default:
                self._delete(pattern, "removed_defaults")
            else:
                self._settings.execute("INSERT INTO rules VALUES (?, ?)", [str(pattern), action])
            if was_unindexed and action is Action.SKIP:
                self._settings.execute("INSERT INTO kept_before VALUES (?)", [str(pattern)])
        return rule

    def remove(self, rule: Rule) -> None:
        with self._settings.transaction():
            self._delete(rule.pattern, "rules", "kept_before")
            if rule.is_default:
                sql = "INSERT OR IGNORE INTO removed_defaults VALUES (?)"
                self._settings.execute(sql, [str(rule.pattern)])

    def restore_defaults(self) -> None:
        self._settings.execute("DELETE FROM removed_defaults")

    def _select(self, sql: str) -> list[Rule]:
        rows = self._settings.rows(sql)
        return [Rule(Pattern.parse(pattern), Action(action)) for pattern, action in rows]

    def _delete(self, pattern: Pattern, *tables: str) -> None:
        for table in tables:
            self._settings.execute(f"DELETE FROM {table} WHERE pattern = ?", [str(pattern)])
