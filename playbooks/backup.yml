# Fetches a backup of every machine into backups/, beside the inventory. They hold secrets, so guard them.
#   ansible-playbook -i inventory.ini playbooks/backup.yml
- name: Back sniffd up
  hosts: hubs:sensors
  serial: 1
  any_errors_fatal: true
  become: true
  gather_facts: false
  vars:
    roles_here: "{{ ['hubs', 'sensors'] | select('in', group_names) }}"
    backups: "{{ inventory_dir }}/backups"
  tasks:
    - name: Make a private folder for them
      delegate_to: localhost
      become: false
      ansible.builtin.file: {path: "{{ backups }}", state: directory, mode: "0700"}

    - name: Make one on the machine
      register: scratch
      ansible.builtin.tempfile: {state: directory, path: /var/tmp}  # /tmp may be in memory

    - block:
        - name: Make the backup
          loop: "{{ roles_here }}"
          ansible.builtin.command: >-
            sniffd backup {{ scratch.path }}/{{ item }}.zip --secrets {{ '--hub' if item == 'hubs' else '' }}

        - name: Fetch it
          loop: "{{ roles_here }}"
          ansible.builtin.fetch:
            src: "{{ scratch.path }}/{{ item }}.zip"
            dest: "{{ backups }}/{{ inventory_hostname }}-{{ item[:-1] }}-{{ now(fmt='%Y%m%dT%H%M%S') }}.zip"
            flat: true
      always:
        - name: Leave no copy behind
          ansible.builtin.file: {path: "{{ scratch.path }}", state: absent}
