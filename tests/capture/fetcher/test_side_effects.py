import pytest

from backtrail.capture.fetcher.side_effects import has_side_effect, holds_token


def acts(path):
    url = f"https://a.example{path}"
    return holds_token(url) or has_side_effect(url)


@pytest.mark.parametrize(
    "path",
    [
        "/logout",
        "/account/Sign-Out/",
        "/users/sign_out",
        "/LogOff.aspx",
        "/%6Cogout;x=1",
        "/index.php?title=Main&action=logout",
        "/?logout",
        "/logout.html",
        "/unsubscribe.html?email=me@a.example&list=4",
        "/index.php?title=Special:UserLogout",
        "/wiki/Special:UserLogout",
        "/unsubscribe?u=1&id=2",
        "/email/opt-out",
        "/newsletter/abmelden",
        "/posts/17/delete",
        "/vote?id=17&how=up",
        "/confirm/Zk3x9Qp2Lm8Rt5Vw1Yb7",
        "/verify-email",
        "/shop?add-to-cart=17",
        "/open?token=Zk3x9Qp2Lm8Rt5Vw1Yb7",
        "/open?token=REDACTED-0a1b2c3d",
        "/reset-password/Zk3x9Qp2Lm8Rt5Vw1Yb7",
    ],
)
def test_links_that_act(path):
    assert acts(path)


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/blog/how-to-unsubscribe",
        "/2024/05/why-we-log-out",
        "/wiki/Logout",
        "/wiki/Special:Random",
        "/index.php?title=Logout",
        "/docs/logout.html",
        "/docs/Web/JavaScript/delete",
        "/search?q=logout",
        "/watch?v=dQw4w9WgXcQ",
        "/catalogue/item?id=17&action=view",
        "/commit/9fceb02d0ae598e95dc970b74767f19372d61af8",
    ],
)
def test_links_that_only_show(path):
    assert not acts(path)
