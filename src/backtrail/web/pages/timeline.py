"""Visits by day."""

from fastapi import APIRouter

router = APIRouter()
