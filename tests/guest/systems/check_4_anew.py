import re

import kept
import network
import service
from installed import VERSION, await_people, changed_source
from network import ADAPTER_MAC, UPLINK_MAC
from shell import attempt, eventually, run

SCRAPE = """
import ssl, sys, urllib.request as web
target, certificate, token = sys.argv[1:]
headers = {"Authorization": "Bearer " + open(token).read().strip()}
request = web.Request(f"https://{target}/metrics", None, headers)
print(web.urlopen(request, context=ssl.create_default_context(cafile=certificate)).read().decode())
"""


def has_ensurepip():
    return attempt("python3 -c 'import ensurepip'").returncode == 0


def test_a_site_whose_program_is_no_link_is_installed_anew_with_its_settings_and_data(site):
    def stored():
        return run("find /etc/sniffd /var/lib/sniffd/kept -type f -exec sha256sum {} + | sort")

    run("echo data >/var/lib/sniffd/kept")
    service.change_setting("interface", f'"{ADAPTER_MAC}"')
    before = stored()
    run("version=$(readlink /opt/sniffd) && rm /opt/sniffd && cp --archive --link $version /opt/sniffd")
    assert "run `sudo systemd/uninstall`" in attempt(service.INSTALL).stdout
    run("systemd/uninstall && ln -s /srv/dependencies /opt/sniffd")
    assert "open to the network" not in run(service.INSTALL)
    await_people(VERSION)
    assert stored() == before


def test_a_site_that_is_set_up_later_gets_https_and_a_new_scrape_job_and_keeps_its_login(site):
    # Sites that began with 0.2.0 have no certificate.
    run(f"sed -i -E 's/^(cert_file|key_file) =/#&/' {service.SETTINGS}; rm /etc/sniffd/sensor-*.pem")
    output = run(f"{service.INSTALL} --set-up")
    assert "A scrape now needs HTTPS, so replace" in output
    assert "scheme: https" in output
    await_people(VERSION)
    assert f'username = "{kept.USERNAME}"' in service.SETTINGS.read_text()


def test_uninstalling_gives_the_adapter_its_name_back(radios):
    run("systemd/uninstall --purge")
    assert run("find /etc /opt /usr/local /var/lib -name '*sniffd*' -prune") == ""
    assert attempt("pgrep sniffd").returncode == 1
    radios.boot((UPLINK_MAC, ADAPTER_MAC), udev_is_late=False)
    assert network.names() == ("wlan0", "wlan1")
    eventually(network.is_online)


def test_a_new_site_installs_from_wheels_alone_and_is_scraped_at_the_printed_address(stays_online):
    run("dpkg --purge $(dpkg-query --show --showformat '${Package} ' 'python3*-venv' 'python3*-whl')")
    # Compiling every module of scipy and scikit-learn would take an emulated processor too long.
    output = run("PIP_COMPILE=no systemd/install --wheels /srv/wheels --listen 0.0.0.0:9802")
    assert not has_ensurepip()
    assert "sniffd listens on wlan1" in output
    target = re.search(r'targets: \["(.+)"\]', output)[1]
    files = re.findall(r"a copy of ([\w/.-]+)", output)
    from_the_router = f"ip netns exec air python3 -c '{SCRAPE}' {target} {' '.join(files)}"
    assert target == f"{network.ADDRESS}:9802"
    eventually(lambda: "\nsniffd_devices " in attempt(from_the_router).stdout)


def test_without_wheels_pip_comes_from_apt(stays_online, tmp_path):
    run("rm -r /opt/sniffd/lib/*/site-packages/pip*")
    source = changed_source(tmp_path, "sniffd/__init__.py", "# later")
    output = run(f"cd {source} && PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/wheels systemd/install")
    assert "\nCode " in output  # the site has no owner yet
    assert has_ensurepip()
    assert service.unit("StatusText") == "counting"


def test_the_advice_for_rfkill_outlasts_a_restart_of_network_manager():
    """Last, because the switch turns the router and the phones off too."""

    def blocked_after(command):
        run(f"{command}; systemctl restart NetworkManager; nm-online --wait-for-startup --quiet || true")
        return "Soft blocked: yes" in run("rfkill list wlan")

    run("nmcli radio wifi off")
    service.await_outage("blocked by rfkill")
    advice = re.search(r"or run `sudo (.+?)`", service.get("/healthz")[1])[1]
    assert blocked_after("rfkill unblock wlan")
    assert not blocked_after(advice)
