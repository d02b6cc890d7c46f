"""Pictures and pages. They know trees and arrays, and nothing of models."""
