export { quotaSettings } from './configuration';
export { startDovecot } from './Dovecot';
export type { Dovecot } from './Dovecot';
export type { DovecotUser } from './DovecotUser';
