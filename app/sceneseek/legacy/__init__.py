"""Brings libraries from earlier versions up to date. A library that this version began needs none of it."""
