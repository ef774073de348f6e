"""What the browser extension talks to."""

from fastapi import APIRouter

router = APIRouter()
