"""What is skipped until the user says otherwise. The general signs cover what these lists lack."""

from backtrail.ingest.privacy.patterns import Pattern
from backtrail.ingest.privacy.rules import Action, Rule
from backtrail.ingest.privacy.signs import SIGNS

_LISTS = {
    SIGNS["banking"].reason: """
        paypal.com venmo.com cash.app dashboard.stripe.com js.stripe.com app.revolut.com
        app.n26.com chase.com bankofamerica.com wellsfargo.com citi.com capitalone.com usbank.com
        americanexpress.com client.schwab.com digital.fidelity.com hsbc.co.uk barclays.co.uk
        lloydsbank.co.uk natwest.com alipay.com
    """,
    SIGNS["mail"].reason: """
        mail.google.com chat.google.com messages.google.com outlook.live.com outlook.office.com
        outlook.office365.com teams.microsoft.com teams.live.com mail.yahoo.com mail.proton.me
        app.fastmail.com app.tuta.com icloud.com navigator.gmx.net navigator.web.de e.mail.ru
        web.whatsapp.com web.telegram.org messenger.com app.slack.com app.element.io
        discord.com/channels discord.com/api facebook.com/messages instagram.com/direct
        linkedin.com/messaging x.com/messages
    """,
    SIGNS["health"].reason: """
        mychart.com followmyhealth.com healow.com portal.athenahealth.com nhsapp.service.nhs.uk
        patientaccess.com monespacesante.fr
    """,
    SIGNS["passwords"].reason: """
        my.1password.com my.1password.eu vault.bitwarden.com vault.bitwarden.eu lastpass.com/vault
        app.dashlane.com pass.proton.me keepersecurity.com/vault
    """,
    SIGNS["router"].reason: """
        fritz.box routerlogin.net routerlogin.com tplinkwifi.net router.asus.com speedport.ip
        192.168.0.1 192.168.1.1 192.168.1.254 192.168.178.1
    """,
    SIGNS["sign-in"].reason: """
        accounts.google.com login.microsoftonline.com login.live.com appleid.apple.com
        idmsa.apple.com
    """,
    "audio or video": """
        audio/* video/* application/*mpegurl application/dash+xml application/vnd.yt-ump
        googlevideo.com
    """,
    SIGNS["background"].reason: """
        update.googleapis.com safebrowsing.googleapis.com clientservices.googleapis.com
        optimizationguide-pa.googleapis.com content-autofill.googleapis.com clients2.google.com
        clients4.google.com android.clients.google.com mtalk.google.com gvt1.com gvt2.com
        connectivitycheck.gstatic.com google.com/complete/search edge.microsoft.com
        services.mozilla.com telemetry.mozilla.org aus5.mozilla.org detectportal.firefox.com
        captive.apple.com msftconnecttest.com application/ocsp-response
    """,
}

DEFAULT_RULES = (
    *(
        Rule(Pattern.parse(pattern), Action.SKIP, reason, is_default=True)
        for reason, patterns in _LISTS.items()
        for pattern in patterns.split()
    ),
    *(
        Rule(Pattern(sign=name), Action.SKIP, sign.reason, is_default=True)
        for name, sign in SIGNS.items()
    ),
)
