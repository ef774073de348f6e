"""What the spam gate has flagged and blocked."""

from fastapi import APIRouter

router = APIRouter()
