"""Value sets, conditions, rules, trees and plans. Frozen, and standard library only."""
