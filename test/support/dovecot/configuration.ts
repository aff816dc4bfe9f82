import { serviceAccount } from '../services/serviceAccount';

export type DovecotPorts = Record<'imap' | 'imaps' | 'pop3' | 'pop3s' | 'lmtp', number>;

/** Any user name signs in with it. It also serves for APOP and as the XOAUTH2 token. */
export const PASSWORD = 'dovecot-secret';

/** For Dovecot 2.3, without root. A setting in `overrides` wins over one before it. */
export function configuration(folder: string, ports: DovecotPorts, overrides: string) {
	const { user, group } = serviceAccount;
	const listener = (name: keyof DovecotPorts) =>
		`inet_listener ${name} {\n port = ${ports[name]}\n}`;
	return `
		base_dir = ${folder}/run
		state_dir = ${folder}/state
		log_path = ${folder}/log
		protocols = imap pop3 lmtp
		listen = 127.0.0.1
		default_internal_user = ${user}
		default_login_user = ${user}
		default_internal_group = ${group}
		first_valid_uid = 1
		ssl = yes
		ssl_cert = <${folder}/cert.pem
		ssl_key = <${folder}/key.pem
		disable_plaintext_auth = no
		auth_mechanisms = plain login apop cram-md5 xoauth2
		auth_failure_delay = 0
		mail_location = maildir:~
		mail_fsync = never
		mail_max_userip_connections = 100
		hostname = dovecot.example.test
		postmaster_address = postmaster@example.test
		passdb {
			driver = static
			args = password=${PASSWORD}
		}
		userdb {
			driver = static
			args = uid=${user} gid=${group} home=${folder}/mail/%n
		}
		service anvil {
			chroot =
			unix_listener anvil-auth-penalty {
				mode = 0
			}
		}
		service imap-login {
			chroot =
			${listener('imap')}
			${listener('imaps')}
		}
		service pop3-login {
			chroot =
			${listener('pop3')}
			${listener('pop3s')}
		}
		service lmtp {
			${listener('lmtp')}
		}
		${overrides}
	`;
}

/** Settings that give each user this much storage, such as `100M`. */
export function quotaSettings(storage: string) {
	return `
	mail_plugins = quota
	protocol imap {
		mail_plugins = quota imap_quota
	}
	plugin {
		quota = maildir:User
		quota_rule = *:storage=${storage}
	}`;
}
