"""Visits joined by the links that were followed."""

from fastapi import APIRouter

router = APIRouter()
