export { type Access, AccountSession as AccountConnection } from './AccountSession';
