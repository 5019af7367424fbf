# Installs this folder's sniffd on every machine, or upgrades it:
#   ansible-playbook -i inventory.ini playbooks/install.yml
# A machine may have sniffd_options, which go to systemd/install, as in sniffd_options="--wheels /srv/wheels".
- name: Install or upgrade sniffd
  hosts: hubs:sensors  # the hub first, since it counts older sensors too
  serial: 1
  any_errors_fatal: true
  become: true
  gather_facts: false
  vars:
    folder: "{{ sniffd_folder | default('/opt/sniffd-versions') }}"
    roles_here: "{{ ['hubs', 'sensors'] | select('in', group_names) }}"
  tasks:
    - name: Pack the source, so that the same files always give the same bytes
      delegate_to: localhost
      become: false
      changed_when: false
      register: packed
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", "{{ playbook_dir }}/pack.py"]

    - name: Copy it
      register: copied
      ansible.builtin.copy:
        src: "{{ packed.stdout }}"
        dest: "{{ folder }}/"
        mode: "0644"

    - name: Unpack it
      when: copied is changed
      ansible.builtin.shell:
        cmd: rm -rf source && tar -xf source.tar || { rm source.tar; false; }
        chdir: "{{ folder }}"

    # It waits until the machine counts again, and otherwise puts the former version back and fails.
    - name: Run the installer
      loop: "{{ roles_here }}"
      register: installer
      changed_when: "'is in use already' not in installer.stdout"
      ansible.builtin.command: >-
        {{ folder }}/source/systemd/install --if-needed {{ '--hub' if item == 'hubs' else '--sensor' }}
        {{ sniffd_options | default('') }}

    - name: Show what it said, with the code for a new machine's page
      when: installer is changed
      ansible.builtin.debug:
        msg: "{{ installer.results | map(attribute='stdout_lines') | flatten }}"
