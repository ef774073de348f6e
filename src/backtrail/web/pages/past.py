"""Bringing in histories, bookmarks and archives."""

from fastapi import APIRouter

router = APIRouter()
