"""A Django site and a Flask one, as their packages' own guides set them up. Run by redaction.py.

python redaction_site.py django|flask PORT FOLDER
"""

import sys
from pathlib import Path

PASSWORD = "plum-Orchard-41-tide"


def django_site(port, folder):
    import django
    from django.conf import settings
    from django.core.management import call_command

    contrib = ("admin", "auth", "contenttypes", "sessions", "messages")
    processors = (
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    )
    settings.configure(
        DEBUG=True,
        SECRET_KEY="for-a-benchmark",
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        EMAIL_BACKEND="django.core.mail.backends.filebased.EmailBackend",
        EMAIL_FILE_PATH=folder / "mail",
        INSTALLED_APPS=[
            *(f"django.contrib.{name}" for name in contrib),
            *("allauth", "allauth.account", "allauth.mfa", "oauth2_provider"),
            *("rest_framework", "rest_framework.authtoken"),
        ],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "allauth.account.middleware.AccountMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )
    django.setup()
    from django.contrib import admin
    from django.contrib.auth.models import User
    from django.urls import include, path
    from rest_framework.authtoken.views import obtain_auth_token
    from rest_framework.decorators import api_view
    from rest_framework.response import Response

    globals()["urlpatterns"] = [
        path("admin/", admin.site.urls),
        path("accounts/", include("allauth.urls")),
        path("o/", include("oauth2_provider.urls")),
        path("api/token/", obtain_auth_token),
        path("api/", api_view(["GET", "POST"])(lambda _: Response({"otters": 3}))),
        path("broken/", lambda _: 1 / 0),
    ]
    call_command("migrate", verbosity=0)
    user = User.objects.create_superuser("ada", "ada@example.org", PASSWORD)
    user.emailaddress_set.create(email=user.email, verified=True, primary=True)
    call_command("runserver", port, use_reloader=False, skip_checks=True)


def flask_site(port, _):
    from flask import Flask, render_template_string
    from flask_wtf import FlaskForm
    from wtforms import PasswordField, StringField

    class Settings(FlaskForm):
        server = StringField()
        smtp_password = PasswordField()

    Settings.smtp_password.field_class.widget.hide_value = False
    app = Flask(__name__)
    app.secret_key = "for-a-benchmark"
    page = (
        "<title>Settings</title><p>Choose the server through which reports are sent to you."
        "<form method=post>{% for field in form %}{{ field }}{% endfor %}</form>"
    )
    app.route("/settings", methods=["GET", "POST"])(
        lambda: render_template_string(page, form=Settings())
    )
    app.run(port=int(port))


if __name__ == "__main__":
    {"django": django_site, "flask": flask_site}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
